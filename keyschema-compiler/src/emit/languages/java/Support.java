/** Writes and reads field values, byte for byte as keyschema does in every language. */
final class Support {
    private Support() {}

    /** One field. Its reader gives null for bytes that no value is written as. */
    static final class Codec<T> {
        private final Function<T, String> writer;
        private final Function<byte[], T> reader;

        private Codec(Function<T, String> writer, Function<byte[], T> reader) {
            this.writer = writer;
            this.reader = reader;
        }

        String encode(T value) {
            return writer.apply(value);
        }

        T in(Map<Codec<?>, byte[]> found) {
            return reader.apply(found.get(this));
        }
    }

    /** The parser may be lenient, since what it gives must be written as the same bytes again. */
    private static <T> Codec<T> codec(Function<T, String> writer, Function<String, T> parser) {
        return new Codec<>(writer, bytes -> {
            try {
                T value = parser.apply(new String(bytes, StandardCharsets.UTF_8));
                return value != null && Arrays.equals(bytes(writer.apply(value)), bytes) ? value : null;
            } catch (IllegalArgumentException refused) {
                return null;
            }
        });
    }

    private static void require(boolean holds, String field, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException("key field `" + field + "` " + otherwise);
        }
    }

    private static String padded(String digits, int width) {
        return digits.length() >= width ? digits : "0".repeat(width - digits.length()) + digits;
    }

    static Codec<Integer> ints(String field, int least, int most, int width) {
        Codec<Long> longs = longs(field, least, most, width);
        return codec(value -> longs.encode((long) value), Integer::valueOf);
    }

    static Codec<Long> longs(String field, long least, long most, int width) {
        return codec(value -> {
            require(least <= value && value <= most, field, "is out of range");
            return padded(Long.toString(value), width);
        }, Long::valueOf);
    }

    static Codec<Long> unsignedLong(int width) {
        return codec(value -> padded(Long.toUnsignedString(value), width), Long::parseUnsignedLong);
    }

    static Codec<BigInteger> big(String field, String least, String most, int width) {
        BigInteger first = new BigInteger(least);
        BigInteger last = new BigInteger(most);
        return codec(value -> {
            require(first.compareTo(value) <= 0 && value.compareTo(last) <= 0, field, "is out of range");
            return padded(value.toString(), width);
        }, text -> text.length() > 64 ? null : new BigInteger(text));
    }

    static Codec<Double> decimal() {
        return codec(Support::shortest, Double::valueOf);
    }

    private static String shortest(double value) {
        if (Double.isInfinite(value)) {
            return value > 0 ? "inf" : "-inf";
        }
        if (Double.isNaN(value) || value == 0) {
            return Double.toString(value);
        }
        // Before Java 19, toString may give more digits than it takes.
        BigDecimal number = null;
        for (int digits = 1; number == null || number.doubleValue() != value; digits++) {
            number = new BigDecimal(value).round(new MathContext(digits, RoundingMode.HALF_UP)).stripTrailingZeros();
        }
        int exponent = number.precision() - number.scale() - 1;
        if (exponent < -4 || exponent >= 16) {
            return number.scaleByPowerOfTen(-exponent).toPlainString() + "e" + exponent;
        }
        return number.setScale(Math.max(1, number.scale())).toPlainString();
    }

    static Codec<java.time.Duration> duration(long millis) {
        var unit = java.time.Duration.ofMillis(millis);
        return codec(value -> {
            long count = value.dividedBy(unit);
            return Long.toString(unit.multipliedBy(count).compareTo(value) < 0 ? count + 1 : count);
        }, text -> unit.multipliedBy(Long.parseLong(text)));
    }

    static Codec<Boolean> flag() {
        return codec(value -> value ? "1" : "0", "1"::equals);
    }

    static Codec<UUID> uuid() {
        return codec(UUID::toString, UUID::fromString);
    }

    static Codec<InetAddress> ip() {
        return codec(address -> spell(address.getAddress()), Support::address);
    }

    private static String spell(byte[] address) {
        if (address.length == 4) {
            return (address[0] & 255) + "." + (address[1] & 255) + "." + (address[2] & 255) + "." + (address[3] & 255);
        }
        StringBuilder text = new StringBuilder(":");
        for (int at = 0; at < 16; at += 2) {
            text.append(Integer.toHexString((address[at] & 255) << 8 | (address[at + 1] & 255))).append(':');
        }
        if (text.indexOf(":0:0:0:0:0:ffff:") == 0) {
            return "::ffff:" + spell(Arrays.copyOfRange(address, 12, 16));
        }
        for (int zeros = 8; zeros >= 2; zeros--) {
            int at = text.indexOf(":0".repeat(zeros) + ":");
            if (at >= 0) {
                text.replace(at, at + 2 * zeros + 1, "::");
                break;
            }
        }
        return text.toString().replaceAll("^:(?!:)|(?<!:):$", "");
    }

    /** Never asks a name server: only digits with dots, or text in brackets, get to getByName. */
    private static InetAddress address(String text) {
        try {
            if (text.matches("((25[0-5]|(2[0-4]|1\\d|[1-9]|)\\d)\\.){3}(25[0-5]|(2[0-4]|1\\d|[1-9]|)\\d)")) {
                return InetAddress.getByName(text);
            }
            if (!text.matches("[0-9a-f]{0,4}:[0-9a-f:.]{1,39}")) {
                return null;
            }
            byte[] address = InetAddress.getByName("[" + text + "]").getAddress();
            // Java has turned a mapped address into one of version 4, which is another key.
            byte[] mapped = address.length == 4 ? bytes(new byte[10], new byte[] {-1, -1}, address) : address;
            return Inet6Address.getByAddress(null, mapped, -1);
        } catch (UnknownHostException invalid) {
            return null;
        }
    }

    static <E extends Enum<E>> Codec<E> oneOf(Class<E> type) {
        List<E> values = List.of(type.getEnumConstants());
        return codec(Enum::toString, text -> values.stream().filter(value -> value.toString().equals(text)).findAny().orElse(null));
    }

    private static boolean isUnicode(String text) {
        return text.codePoints().noneMatch(point -> point >= 0xd800 && point <= 0xdfff);
    }

    static Codec<String> text(String field) {
        return codec(value -> {
            require(isUnicode(value), field, "holds a lone surrogate");
            return value;
        }, Function.identity());
    }

    /** The ranges are pairs of a first and a last code point. */
    static Codec<String> str(String field, int shortest, int longest, int[] ranges, List<String> reserved) {
        return codec(value -> {
            long length = 0;
            for (int at = 0; at < value.length(); at = value.offsetByCodePoints(at, 1)) {
                int point = value.codePointAt(at);
                int place = Arrays.binarySearch(ranges, point);
                require(place >= 0 || place % 2 == 0, field, "holds a character that the schema does not allow there");
                length += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
            }
            require(length >= shortest, field, value.isEmpty() ? "is empty" : "is too short");
            require(length <= longest, field, "is too long");
            require(!reserved.contains(value), field, "is a reserved word");
            return value;
        }, Function.identity());
    }

    static Codec<String> escaped(String field, String separator) {
        Codec<String> text = text(field);
        String code = "%" + Integer.toHexString(separator.charAt(0)).toUpperCase(java.util.Locale.ROOT);
        return codec(
            value -> value.isEmpty() ? "%" : text.encode(value).replace("%", "%25").replace("{", "%7B").replace("}", "%7D").replace(separator, code),
            value -> value.equals("%") ? "" : value.replace(code, separator).replace("%7D", "}").replace("%7B", "{").replace("%25", "%"));
    }

    static Codec<byte[]> raw() {
        return new Codec<>(null, Function.identity());
    }

    /** Joins strings and byte arrays. */
    static byte[] bytes(Object... parts) {
        var joined = new java.io.ByteArrayOutputStream();
        for (Object part : parts) {
            joined.writeBytes(part instanceof byte[] bytes ? bytes : ((String) part).getBytes(StandardCharsets.UTF_8));
        }
        return joined.toByteArray();
    }

    static String glob(String value) {
        return value.replaceAll("[*?\\[\\]\\\\]", "\\\\$0");
    }

    static String glob(byte[] value) {
        return glob(new String(value, StandardCharsets.ISO_8859_1)).replaceAll("[^\\x00-\\x7f]", "?");
    }

    static int slot(Object key) {
        byte[] bytes = key instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : (byte[]) key;
        int open = find(bytes, '{', 0);
        int close = find(bytes, '}', open + 1);
        boolean hasTag = close < bytes.length && close > open + 1;
        int crc = 0;
        for (int at = hasTag ? open + 1 : 0; at < (hasTag ? close : bytes.length); at++) {
            int mixed = (crc >> 8 ^ bytes[at]) & 255;
            mixed ^= mixed >> 4;
            crc = (crc << 8 ^ mixed << 12 ^ mixed << 5 ^ mixed) & 0xffff;
        }
        return crc % 16384;
    }

    private static int find(byte[] bytes, char wanted, int start) {
        int at = start;
        while (at < bytes.length && bytes[at] != wanted) {
            at++;
        }
        return at;
    }

    static <K> SortedMap<Integer, List<K>> bySlot(Iterable<K> keys) {
        SortedMap<Integer, List<K>> slots = new TreeMap<>();
        for (K key : keys) {
            slots.computeIfAbsent(slot(key), slot -> new ArrayList<>()).add(key);
        }
        return slots;
    }

    static void requireSameSlot(Iterable<?> keys) {
        Set<Integer> slots = bySlot(keys).keySet();
        if (slots.size() > 1) {
            throw new IllegalArgumentException("the keys are in several slots: " + slots);
        }
    }

    /** The bytes of each field, if the key has one of the forms. A form is a list of texts and codecs. */
    static Optional<Map<Codec<?>, byte[]>> split(Object key, List<?>... forms) {
        if (key instanceof String text && !isUnicode(text)) {
            return Optional.empty();
        }
        for (List<?> form : forms) {
            Splitter splitter = new Splitter(bytes(key), form, new HashMap<>(), new HashSet<>());
            if (splitter.matches(0, 0)) {
                return Optional.of(splitter.found());
            }
        }
        return Optional.empty();
    }

    /** Gives each field the longest value with which the rest still matches. */
    private record Splitter(byte[] key, List<?> form, Map<Codec<?>, byte[]> found, Set<List<Integer>> deadEnds) {
        boolean matches(int at, int part) {
            if (part == form.size()) {
                return at == key.length;
            }
            if (form.get(part) instanceof Codec<?> codec && !found.containsKey(codec)) {
                return tryValues(at, part, codec);
            }
            return stands(part, at) && matches(at + known(part).length, part + 1);
        }

        private byte[] known(int part) {
            return form.get(part) instanceof Codec<?> codec ? found.getOrDefault(codec, new byte[0]) : bytes(form.get(part));
        }

        private boolean stands(int part, int at) {
            if (part == form.size()) {
                return at == key.length;
            }
            byte[] known = known(part);
            return Arrays.equals(key, at, Math.min(at + known.length, key.length), known, 0, known.length);
        }

        private boolean tryValues(int at, int part, Codec<?> codec) {
            // With a repeated field, whether the rest matches also depends on the values so far.
            boolean repeats = found.keySet().stream().anyMatch(earlier -> form.lastIndexOf(earlier) > part);
            if (!repeats && !deadEnds.add(List.of(at, part))) {
                return false;
            }
            for (int end = key.length; end >= at; end--) {
                found.remove(codec);
                if (stands(part + 1, end)) {
                    found.put(codec, Arrays.copyOfRange(key, at, end));
                    if (codec.in(found) != null && matches(end, part + 1)) {
                        return true;
                    }
                }
            }
            found.remove(codec);
            return false;
        }
    }
}
