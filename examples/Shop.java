/** The guide's Java service. It runs until it is killed. */
public class Shop {
    static int findItem(String name) {
        for (int id = 0; id < 2000; id++)
            if (("item " + id).equals(name))
                return id;
        return -1;
    }

    public static void main(String[] arguments) {
        while (findItem("item 1999") >= 0) {
        }
    }
}
