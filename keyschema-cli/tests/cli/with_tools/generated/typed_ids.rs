//! `--typed-ids`, and the equality of group values.

use super::{assert_quiet, cases, generate_with, shell};
use crate::Folder;

#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn an_orders_id_does_not_compile_as_a_users() {
    let folder = Folder::new();
    generate_with("tests/frozen/typed_ids/keys.toml", &folder, "keys", &["--typed-ids"]);
    generate_with("schemas/shop.toml", &folder, "shop", &["--typed-ids"]);
    generate_with(&folder.write("a.toml", cases::schema(0)), &folder, "a", &["--typed-ids"]);
    generate_with("tests/frozen/languages.toml", &folder, "b", &["--typed-ids"]);
    assert_quiet(&folder);
    for (file, check, run, extra) in [
        (
            "Main.java",
            "javac -d classes KEYS.java Main.java",
            "java -cp classes Main",
            "refused profile:18446744073709551615\n",
        ),
        ("main.go", "go vet .", "go run .", ""),
        ("main.ts", "tsc --strict --target es2020 --module commonjs main.ts", "node main.js", ""),
        ("main.py", "mypy --strict --no-error-summary main.py", "python main.py", ""),
    ] {
        let copy = |id| format!("sed 's/ID_TYPE/{id}/' \"$ROOT/tests/frozen/typed_ids/{file}.txt\" > {file}");
        let printed = shell(&folder.path(""), &format!("{}; {check}; {run}", copy("UserId"))).to_lowercase();
        assert_eq!(
            printed.replace(['\'', '_'], ""),
            format!("profile:7 true true false order(orderid=5)\n{extra}"),
            "{file}"
        );
        assert!(
            shell(&folder.path(""), &format!("{}; ! {check} 2>&1", copy("OrderId"))).contains("OrderId"),
            "{file}"
        );
    }
}
