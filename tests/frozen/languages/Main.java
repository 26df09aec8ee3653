// Frozen: this program must go on compiling and printing expected.txt. Never edit it.

import java.util.List;

final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        System.out.println(KEYS.Name.key(-1L) + " " + KEYS.Name.TTL.toMillis() + " " + KEYS.slot(KEYS.Name.key(-1L)));
        KEYS.User user = KEYS.User.of(7);
        List<String> keys = user.keys().name().string().keys_("a", 1).toList();
        KEYS.requireSameSlot(keys);
        System.out.println(String.join(" ", keys) + " " + user.slot());
        var line = KEYS.Keys.parse(keys.get(2)).orElseThrow();
        var search = KEYS.Search.parse(KEYS.Search.key("%3A", KEYS.Region.US_EAST)).orElseThrow();
        System.out.println(line.class_() + " " + line.small() + " " + search.query() + " " + search.region());
        KEYS.ShopPlacement together = KEYS.Shop.place("a*", false);
        System.out.println(KEYS.Keys.scanPattern() + " " + together.scanPatterns().get(0) + " " + KEYS.Shop.place("a*", true).info());

        var lines = List.of(new KEYS.TouchLine("a", 1), new KEYS.TouchLine("b", 2));
        var prices = List.of(0.1, -0.0, 3.0, 1e15, 1e16, 2e23, 0.0001, 0.00001234, 5e-324, 1.7976931348623157e308, Double.NEGATIVE_INFINITY, Double.NaN);
        KEYS.ScriptCall<String> call = user.touch(KEYS.TouchSource.STRING, lines, true, prices);
        System.out.println(call.digest() + " " + call.source().length());
        System.out.println(String.join(" ", call.keys()) + "\n" + String.join(" ", call.args()));
        System.out.println(KEYS.bySlot(List.of("{a}1", "b", "{a}2")).size() + " slots");

        List<Runnable> refusals = List.of(
            () -> user.keys_("\u00e9\u00e9a", 1),
            () -> user.keys_("\ud800", 1),
            () -> user.keys_("a", 256),
            () -> user.keys_("a", -1),
            () -> KEYS.Search.key("\udc00", KEYS.Region.EU),
            () -> KEYS.requireSameSlot(List.of("a", "b")));
        System.out.println(refusals.stream().allMatch(Main::isRefused) ? "all refused" : "one was taken");
    }

    private static boolean isRefused(Runnable call) {
        try {
            call.run();
            return false;
        } catch (IllegalArgumentException refused) {
            return true;
        }
    }
}
