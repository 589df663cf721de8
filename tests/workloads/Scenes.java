import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Things that Java programs do, each with a known answer: Scenes SECONDS SCENE... */
public class Scenes {
    static volatile long total;
    static long nanoseconds;

    public static void spin() {
        long n = total;
        for (int i = 0; i < 2000; i++) n = n * n + i; // spins
        total = n;
    }

    static long clock() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    static void repeat(Runnable step) {
        for (long end = clock() + nanoseconds; clock() < end; )
            for (int i = 0; i < 50; i++) step.run();
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void nap(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void forever() {
        while (true) repeat(Scenes::spin);
    }

    static void busyThenIdle() { repeat(Scenes::spin); nap(1000000); }

    static void names() throws Exception {
        Thread[] threads = {
            start("a-name-that-is-longer-than-the-kernel-keeps", Scenes::busyThenIdle),
            start("caf\u00e9-with-a-long-name", Scenes::busyThenIdle),
            start("\u7ebf\u7a0b-\ud83d\ude00-with-a-long-name", Scenes::busyThenIdle),
            start("to-be-renamed-by-another", Scenes::busyThenIdle),
        };
        nap(300);
        threads[3].setName("renamed-by-another-thread");
        nap(1300);
        for (int i = 0; i < 20; i++) System.gc();
    }

    // Waits

    static final Object MONITOR = new Object(), CONDITION = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();

    static void wantsMonitor() { synchronized (MONITOR) { total++; } }
    static void wantsReentrant() { LOCK.lock(); }
    static void rests() { nap(1000000); }
    static void expects() {
        synchronized (CONDITION) {
            try { CONDITION.wait(); } catch (InterruptedException e) { return; }
        }
    }

    static void waits(int spare) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(spare, work -> {
            Thread thread = new Thread(work, "spare");
            thread.setDaemon(true);
            return thread;
        });
        for (int i = 0; i < spare; i++) pool.submit(() -> {}).get();
        LOCK.lock();
        synchronized (MONITOR) {
            start("monitor", Scenes::wantsMonitor);
            start("reentrant", Scenes::wantsReentrant);
            start("sleep", Scenes::rests);
            start("condition", Scenes::expects);
            repeat(Scenes::spin);
        }
    }

    static void asleep() throws Exception {
        waits(3);
        synchronized (MONITOR) {
            start("monitor", Scenes::wantsMonitor);
            nap(300);
            System.out.println("asleep");
            rests();
        }
    }

    // Stacks

    static void descend(int depth) {
        if (depth == 0) spin(); else descend(depth - 1);
    }

    static void deep() { repeat(() -> descend(300)); }

    static void thrower() { spin(); throw new IllegalStateException(); }
    static void catcher() { try { thrower(); } catch (IllegalStateException e) { spin(); } }
    static void exceptions() { repeat(Scenes::catcher); }

    /** Each class is loaded, compiled and dropped, so the next takes its addresses. */
    public static class Odd implements Runnable { public void run() { for (int i = 0; i < 300; i++) odd(); } void odd() { spin(); } }
    public static class Even implements Runnable { public void run() { for (int i = 0; i < 300; i++) even(); } void even() { spin(); } }

    static void runOdd(Runnable loaded) { loaded.run(); }
    static void runEven(Runnable loaded) { loaded.run(); }

    static void unloading() throws Exception {
        URL[] path = {Scenes.class.getProtectionDomain().getCodeSource().getLocation()};
        int round = 0;
        for (long end = clock() + nanoseconds; clock() < end; round++) {
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                String name = round % 2 == 0 ? "Scenes$Even" : "Scenes$Odd";
                Runnable loaded = (Runnable) loader.loadClass(name).getConstructor().newInstance();
                for (int i = 0; i < 10; i++)
                    if (round % 2 == 0) runEven(loaded); else runOdd(loaded);
            }
            System.gc();
        }
    }

    /** Loading the subclass undoes compiled code that is further up the stack. */
    static class Base { int value() { return 1; } }
    static class Derived extends Base { int value() { return 2; } }
    static Base base = new Base();

    static void below(boolean undoes) {
        if (undoes) {
            base = new Derived();
            repeat(Scenes::spin);
        }
    }

    static void undone(boolean undoes) { total += base.value(); below(undoes); total += base.value(); }
    static void deoptimised() {
        for (int i = 0; i < 200000; i++) undone(false);
        undone(true);
    }

    static native void outwards();
    static void inwards() { spin(); }
    static void jni() {
        System.load(System.getProperty("library"));
        repeat(Scenes::outwards);
    }

    static void yielding() { Thread.yield(); for (int i = 0; i < 20; i++) spin(); }
    static void task(int depth) {
        if (depth > 0) task(depth - 1);
        else for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end; ) yielding();
    }

    static void virtual() throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, (Runnable) () -> task(30))).join();
    }

    static void forks() throws Exception {
        for (int i = 0; i < 5; i++) new ProcessBuilder("true").start().waitFor();
        repeat(Scenes::spin);
    }

    public static void main(String[] arguments) throws Exception {
        nanoseconds = (long) (Double.parseDouble(arguments[0]) * 1e9);
        clock();
        System.out.println("ready");
        for (int i = 1; i < arguments.length; i++)
            switch (arguments[i]) {
            case "forever": forever(); break;
            case "names": names(); break;
            case "waits": waits(200); break;
            case "asleep": asleep(); break;
            case "deep": deep(); break;
            case "exceptions": exceptions(); break;
            case "unloading": unloading(); break;
            case "deoptimised": deoptimised(); break;
            case "jni": jni(); break;
            case "virtual": virtual(); break;
            case "forks": forks(); break;
            default: throw new IllegalArgumentException(arguments[i]);
            }
    }
}
