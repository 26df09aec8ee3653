import example.Keys;
import java.util.Arrays;
import java.util.function.LongFunction;

/** Nanoseconds for a key with an 8-digit id: the median of 21 rounds, in turns. */
final class KeySpeed {
    private static volatile String sink;

    private KeySpeed() {}

    private static double round(LongFunction<String> key) {
        long start = System.nanoTime();
        for (long id = 10_000_000; id < 10_300_000; id++) {
            sink = key.apply(id);
        }
        return (System.nanoTime() - start) / 300_000.0;
    }

    public static void main(String[] args) {
        double[] generated = new double[21];
        double[] formatted = new double[21];
        for (int turn = 0; turn < 21; turn++) {
            generated[turn] = round(Keys.UserName::key);
            formatted[turn] = round(id -> String.format("user:{%d}:name", id));
        }
        Arrays.sort(generated);
        Arrays.sort(formatted);
        System.out.printf("Java: %.0f ns, String.format %.0f ns%n", generated[10], formatted[10]);
    }
}
