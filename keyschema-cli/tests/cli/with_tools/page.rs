//! The HTML reference, in headless Chromium. `KEYSCHEMA_TEST_BROWSER` names another binary than `chromium`.

use std::{os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::{Folder, keyschema};

/// What the async function body `probe` returns in the page of `schema`, in a frame `width` pixels wide.
fn in_browser(schema: &str, width: u32, flags: &[&str], probe: &str) -> Value {
    let folder = Folder::new();
    keyschema(&["docs", schema, "--out", &folder.path("keys.html")]).exits(0);
    // A frame can be narrower than a window.
    let harness = format!(
        r#"<!doctype html><meta charset="utf-8"><body><iframe width="{width}" height="700"></iframe><script>
        const frame = document.querySelector("iframe"), view = frames[0];
        let page;
        const after = async (target, event, act) => {{
            await new Promise((done) => {{ target.addEventListener(event, done, {{ once: true }}); act(); }});
            page = frame.contentDocument;
        }};
        const open = async (ending) => {{
            await after(frame, "load", () => frame.src = "about:blank?" + Math.random());
            await after(frame, "load", () => frame.src = "keys.html" + ending);
        }};
        const shown = (selector) => [...page.querySelectorAll(selector)].filter((each) => each.checkVisibility());
        const texts = (selector) => shown(selector).map((each) => each.textContent);
        const search = (text) => {{
            const input = page.getElementById("search");
            input.value = text;
            input.dispatchEvent(new view.Event("input"));
            return texts(".key b");
        }};
        const overflows = () => page.documentElement.scrollWidth > page.documentElement.clientWidth;
        const isInView = (each) => {{
            const top = each.getBoundingClientRect().top;
            return top >= page.querySelector("search").getBoundingClientRect().bottom && top < 700;
        }};
        open("").then(async () => {{ {probe} }}).catch((error) => error.stack)
            .then((result) => document.title = encodeURIComponent(JSON.stringify(result)).replaceAll("'", "%27"));
        </script>"#
    );
    let mut browser =
        Command::new(std::env::var("KEYSCHEMA_TEST_BROWSER").unwrap_or_else(|_| "chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser
        .args([
            "--disable-component-update",
            "--disable-sync",
            "--allow-file-access-from-files",
            "--dump-dom",
            "--virtual-time-budget=60000",
        ])
        .args(flags);
    // Chromium refuses to start as root with its sandbox.
    browser.args((folder.0.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser
        .arg(format!("--user-data-dir={}", folder.path("profile")))
        .arg(format!("file://{}", folder.write("harness.html", harness)));
    let output = browser
        .output()
        .expect("cannot run the browser: use scripts/test --all, or set KEYSCHEMA_TEST_BROWSER");
    let dom = String::from_utf8(output.stdout).unwrap();
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let encoded = title.unwrap_or_else(|| panic!("no result: {}", String::from_utf8_lossy(&output.stderr))).0;
    serde_json::from_str(&percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap()).unwrap()
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn the_shops_page_highlights_searches_and_fits_a_phone() {
    let probe = r#"
        const marks = [...page.querySelectorAll('#shop-group-item_card mark')].map((mark) => mark.textContent);
        const found = [search("ORDER audit"), search("no such thing")];
        search("");
        [...page.querySelectorAll(".owner")].find((owner) => owner.textContent == "accounts").click();
        return { overflows: overflows(), marks, found, owned: shown(".key b").map((name) => name.textContent),
            meters: page.querySelectorAll("meter").length > 0, requests: view.performance.getEntriesByType("resource").length,
            background: view.getComputedStyle(page.body).backgroundColor };"#;
    for (scheme, background) in [("1", "rgb(245, 246, 248)"), ("0", "rgb(17, 21, 28)")] {
        assert_eq!(
            in_browser(
                "schemas/shop.toml",
                340,
                &[&format!("--blink-settings=preferredColorScheme={scheme}")],
                probe
            ),
            json!({
                "overflows": false, "marks": ["<sku>", "<sku>", "<sku>", "<sku>"],
                "found": [["order_items", "order_status", "order_logistics", "order_audit"], []],
                "owned": ["user_name", "user_age"], "meters": true, "requests": 0, "background": background,
            })
        );
    }
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn a_thousand_families_and_text_that_looks_like_markup() {
    let markup = r#"</script><img src=x onerror="document.title=1">&lt;"#;
    let keys: String = (0..1000)
        .map(|number| format!("k{number}_ = 'family{number}:{}:<id>'\n", "long".repeat(30)))
        .collect();
    let odd = format!(
        "odd = {{ pattern = '{}', doc = '{markup}', owner = '{markup}', allow.clock-tag = '{markup}' }}",
        markup.replace('<', "<<")
    );
    let folder = Folder::new();
    let schema = folder.write("<img>.toml", format!("[fields]\nid = 'u64'\n[keys]\n{keys}{odd}"));
    let probe = r#"return { overflows: overflows(), all: search("").length, found: search("family737:"), images: page.images.length,
        scripts: page.scripts.length, owner: page.querySelector(".owner").textContent, title: page.title };"#;
    assert_eq!(
        in_browser(&schema, 340, &[], probe),
        json!({"overflows": false, "all": 1001, "found": ["k737_"], "images": 0, "scripts": 2, "owner": markup, "title": "Redis keys: <img>"})
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn a_pasted_key_gets_the_answer_that_which_gives() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(16));
    let every_type = folder.write(
        "types.toml",
        "[fields]
        n = { type = 'u8', pad = 2 }
        i = 'i128'
        u = 'uuid'
        ip = 'ip'
        e = 'escaped'
        r = 'raw'
        s = { type = 'str', chars = 'a-zé', max_len = 4, not = ['no'] }
        [keys]
        n = 'n:<n>:<i>'
        u = 'é:{<u>}'
        ip = 'ip/<ip>/<s>'
        e = 'e:<e>:<s>:<e>'
        r = { pattern = 'r:{<n>}<r>', allow.key-collision = 'meant' }
        z = { pattern = 'r:{07}z', allow = { key-collision = 'meant', constant-tag = 'meant' } }",
    );
    let addresses = [
        "::1",
        "::ffff:1.2.3.4",
        "::ffff:102:304",
        "1:0:0:2::3",
        "1::2:0:0:0:3",
        "1:0:2:3:4:5:6:7",
        "::1.2.3.4",
        "1.2.3.04",
    ];
    let mut odd = Vec::from_iter(addresses.map(|address| format!("ip/{address}/éa")));
    odd.extend(
        [
            "n:255:-170141183460469231731687303715884105728",
            "n:07:-0",
            "e:%3A%25:a:%3A%25",
            "e:%:no:%",
            "e:a:a:b",
            "r:{07}z",
            "\"r:{07}\\xff\\n\\xe2\\x80\\x8b\"",
        ]
        .map(String::from),
    );
    let real = [
        "order:{20240002}:status",
        "leaderboard:30d",
        "shop:42:info",
        " friends:100 ",
        "12) \"friends:100\"",
        "'profile:1'",
        "b'friends:\\x31',",
        "friends:100,",
        r#"1.5 [0 lua] "evalsha" "a" "1" "x\" " "friends:7""#,
        r#"redis-1 | 1.5 [0 lua] "mset" "friends:7" "1" "usr:2" "profile:5""#,
        r#"1.5 [0 lua] "XREADGROUP" "GROUP" "g" "c" "STREAMS" "a" "b" ">" ">""#,
        r#"1.5 [0 lua] "memory" "usage" "profile:5""#,
        r#"1.5 [0 lua] "BLPOP" "a" "b" "0""#,
        r#"1.5 [0 lua] "SORT" "a" "ALPHA" "STORE" "b""#,
        r#"1.5 [0 lua] "AUTH" "hunter2""#,
        "\"\"",
    ]
    .map(String::from);
    for (schema, mut keys) in [("schemas/shop.toml", real.to_vec()), (&every_type, odd)] {
        let model = keyschema(&["docs", schema, "--format", "json"]).exits(0).json();
        keys.extend(
            model["schemas"][0]["families"]
                .as_array()
                .unwrap()
                .iter()
                .map(|family| family["example"]["key"].as_str().unwrap().to_owned()),
        );
        // A command that is garbled has no right answer.
        for key in keys.clone().iter().filter(|key| !key.contains("[0 lua]")).cycle().take(600) {
            let mut characters = Vec::from_iter(key.chars());
            let at = rng.usize(..characters.len());
            characters.splice(
                at..at + rng.usize(..2),
                rng.choice(["", "0", "a", ":", "{", "}", "-", "%", "é", "\"", "\\"]).unwrap().chars(),
            );
            keys.push(String::from_iter(characters));
        }
        let probe = format!(
            r##"return {}.flatMap((key) => {{
                search(key);
                const plain = (row) => [...row.childNodes].map((part) => part.localName == "code" ? "`" + part.textContent + "`" : part.textContent).join("");
                const row = (label) => `  ${{label.textContent.padEnd(9)}}  ${{plain(label.nextSibling)}}\n`;
                return [...page.querySelectorAll("#answer h3")].map((head) => head.textContent + "\n" + [...head.nextSibling.querySelectorAll("dt")].map(row).join(""));
            }});"##,
            json!(keys)
        );
        let expected = keyschema(
            &[&["which", schema, "--"], &Vec::from_iter(keys.iter().map(String::as_str))[..]].concat(),
        )
        .exits(1)
        .out;
        let actual: Vec<String> = serde_json::from_value(in_browser(schema, 800, &[], &probe)).unwrap();
        let mut rest = expected.as_str();
        for answer in actual {
            rest = rest.strip_prefix(&answer).unwrap_or_else(|| panic!("{answer}\n{rest:.700}"));
            rest = rest.strip_prefix('\n').unwrap_or(rest);
        }
        assert_eq!(rest, "");
    }
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn results_explain_themselves() {
    let probe = r##"
        const key = [search("friends:100"), texts("#answer h3"), texts(".example")];
        const none = [search("user:1:nme"), shown("#answer a").length > 0, shown("#nothing").length];
        search("");
        view.scrollTo(0, 99999);
        const price = [search("item price"), texts(".more"), view.scrollY];
        await after(view, "hashchange", () => shown(".more")[0].click());
        const opened = texts(".key b").length;
        search("");
        const rules = [texts(".apart .head small")[0], texts(".spread")[0]];
        view.scrollTo(0, 99999);
        const link = page.querySelector("#shop-key-order_status a");
        view.scrollTo(0, view.scrollY + link.getBoundingClientRect().top - 5);
        link.focus();
        return { key, none, price, opened, rules, isFocusSeen: isInView(link) };"##;
    assert_eq!(
        in_browser("schemas/shop.toml", 340, &[], probe),
        json!({
            "key": [["friends"], ["friends:100"], []], "none": [[], true, 0], "price": [["item_price"], ["3 more in this group"], 0], "opened": 4,
            "rules": ["These keys are in different slots. Never use two of them in one command, transaction or script.", "shop:<shop_id>:info"],
            "isFocusSeen": true,
        })
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn links_owners_and_history_among_640_families_in_two_files_of_one_name() {
    let folder = Folder::new();
    for service in ["billing", "search"] {
        let family = |at| {
            format!(
                "keys.{service}{at} = {{ pattern = '{service}{at}:<id>', owner = 'team-{}', allow.clock-tag = 'reason {at}' }}\n",
                at % 20
            )
        };
        folder.write(
            &format!("{service}/keys.toml"),
            format!("fields.id = 'u64'\n{}", String::from_iter((0..320).map(family))),
        );
    }
    let alone = keyschema(&["docs", &folder.path("search/keys.toml"), "--format", "html"]).exits(0).out;
    assert!(alone.contains(r#"id="keys-key-search300""#));
    let probe = r##"
        const state = () => [view.location.search + view.location.hash, page.getElementById("search").value, texts(".key b").length, texts(".target b")];
        const contents = [texts("nav b"), texts("h2")[0], shown("nav a").every((link) => page.getElementById(link.hash.slice(1)))];
        const byHeading = search("search/keys fields").length + " " + texts("#found");
        await open("?q=billing17:#keys-key-search300");
        const stale = [state(), isInView(page.querySelector(".target")), texts(".target .waiver")];
        await after(view, "hashchange", () => shown("a.name")[0].click());
        const linked = state();
        search("");
        shown(".owner").find((owner) => owner.textContent == "team-1").click();
        const owned = [state(), [...new Set(shown(".owner").map((owner) => owner.parentNode.textContent))]];
        await after(frame, "load", () => view.location.reload());
        const reloaded = state();
        await after(view, "popstate", () => view.history.go(-2));
        const back = state();
        frame.sandbox = "allow-same-origin";
        await open("#keys-key-search300");
        const withoutScripts = [texts(".key b").length, shown("search").length, view.getComputedStyle(page.querySelector(":target")).outlineStyle];
        return { contents, byHeading, stale, linked, owned, reloaded, back, withoutScripts };"##;
    let (linked, owned) = (
        json!(["?q=billing17:#keys-key-billing17", "billing17:", 1, ["billing17"]]),
        json!(["?owner=team-1", "", 32, []]),
    );
    assert_eq!(
        in_browser(&folder.path(""), 800, &[], probe),
        json!({
            "contents": [["billing/keys", "search/keys"], "billing/keys: Keys in no group", true], "byHeading": "0 1 found",
            "stale": [["?q=billing17:#keys-key-search300", "billing17:", 2, ["search300"]], true, ["waives clock-tag reason 300"]],
            "linked": linked, "owned": [owned, ["owner team-1"]], "reloaded": owned, "back": linked, "withoutScripts": [640, 0, "solid"],
        })
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn only_a_whole_key_gets_an_answer_and_what_is_hidden_or_gone_is_said() {
    let probe = r##"
        const answered = ["price", "order:", "order:{<order_id>}:status", "friends:9041"].map((text) => (search(text), texts("#answer a")[0] ?? null));
        await open("?q=item_price&owner=checkout");
        const hidden = [texts("#withheld"), shown("#answer, #nothing").length];
        await open("?owner=nobody");
        const ownerless = texts("#nothing");
        await open("");
        view.scrollTo(0, 2000);
        await after(view, "hashchange", () => view.location.hash = "#shop-key-no_such");
        return { answered, hidden, ownerless, gone: [texts("#gone"), isInView(page.getElementById("gone"))] };"##;
    assert_eq!(
        in_browser("schemas", 800, &[], probe),
        json!({
            "answered": [null, null, null, "friends"], "hidden": [["The owner filter hides 1 that matches."], 0],
            "ownerless": ["No family has the owner nobody."],
            "gone": [["This page has nothing for the link #shop-key-no_such. It may have been renamed or removed."], true],
        })
    );
    let probe = r##"return ["pricee", "item:*:price", "order:{7}:sta", "order:7:status"].map((text) => [search(text), shown("#answer").length]);"##;
    assert_eq!(
        in_browser("schemas/shop.toml", 800, &[], probe),
        json!([[[], 0], [[], 0], [["order_status"], 0], [[], 1]])
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn owners_can_be_chosen_and_back_returns_to_a_family() {
    let family = |at| format!("keys.k{at} = {{ pattern = 'k{at}:<id>', owner = 'team-{}' }}\n", at % 20);
    let folder = Folder::new();
    let schema =
        folder.write("keys.toml", format!("fields.id = 'u64'\n{}", String::from_iter((0..200).map(family))));
    let probe = r##"
        const list = () => page.getElementById("owner");
        const typed = search("team-1").length;
        const button = shown(".owner").at(-1), height = button.getBoundingClientRect().height;
        button.click();
        const clicked = [view.location.search, page.activeElement.id, list().value];
        list().value = "team-12";
        list().dispatchEvent(new view.Event("change"));
        const chosen = [list().options[3].text, texts(".key b")[0]];
        await open("#keys-key-k150");
        await after(frame, "load", () => view.location.reload());
        search("k7");
        await after(view, "popstate", () => view.history.back());
        await new Promise((done) => setTimeout(done, 500));
        return { typed, isBig: height >= 24, clicked, chosen, back: [isInView(page.querySelector(".target")), page.activeElement.id] };"##;
    assert_eq!(
        in_browser(&schema, 340, &[], probe),
        json!({
            "typed": 10, "isBig": true, "clicked": ["?owner=team-1", "owner", "team-1"], "chosen": ["team-2", "k12"],
            "back": [true, "keys-key-k150"],
        })
    );
}

#[test]
#[ignore = "needs Chromium: run scripts/test --all"]
fn all_text_has_the_contrast_that_wcag_asks_for_in_light_and_dark() {
    let probe = r#"
        const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((part) => part / 255)
            .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
            .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0);
        const behind = (each) => {
            const colour = view.getComputedStyle(each).backgroundColor;
            return colour === "rgba(0, 0, 0, 0)" ? behind(each.parentElement) : colour;
        };
        const hasText = (each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
        const isFaint = (each) => {
            const both = [view.getComputedStyle(each).color, behind(each)].map((colour) => luminance(colour) + 0.05);
            return Math.max(...both) / Math.min(...both) < 4.5;
        };
        const faint = ["", "order:{1}:status", "order:1:status"].flatMap((text) => {
            search(text);
            return shown("body *").filter(hasText).filter(isFaint).map((each) => each.outerHTML);
        });
        return [view.matchMedia("(prefers-color-scheme: dark)").matches, faint];"#;
    for (scheme, is_dark) in [("1", false), ("0", true)] {
        let flag = format!("--blink-settings=preferredColorScheme={scheme}");
        assert_eq!(in_browser("schemas/shop.toml", 1000, &[&flag], probe), json!([is_dark, []]));
    }
}
