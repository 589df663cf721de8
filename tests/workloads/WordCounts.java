// WordCounts SECONDS: formats, hashes and sorts strings. Prints the path of its perf map.
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

public class WordCounts {
    static int count(long rounds) {
        Map<String, Integer> counts = new HashMap<>();
        for (long i = 0; i < rounds; i++) {
            counts.merge("word-" + i * i % 10007, 1, Integer::sum);
        }
        return new TreeMap<>(counts).size();
    }

    public static void main(String[] arguments) {
        System.out.println("/tmp/perf-" + ProcessHandle.current().pid() + ".map");
        long total = 0;
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        while (System.nanoTime() < end) {
            total += count(50000);
        }
        System.out.println(total);
    }
}
