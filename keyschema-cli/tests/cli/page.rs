//! The HTML reference, in headless Chromium. `KEYSCHEMA_TEST_BROWSER` names another binary than `chromium`.

use std::{os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::{Folder, keyschema};

/// What the function body `probe` returns in the page of `schema`, in a frame `width` pixels wide.
fn in_browser(schema: &str, width: u32, flags: &[&str], probe: &str) -> Value {
    let folder = Folder::new();
    keyschema(&["docs", schema, "--out", &folder.path("keys.html")]).exits(0);
    // A frame can be narrower than a window.
    let harness = format!(
        r#"<body><iframe src="keys.html" width="{width}" height="700"></iframe><script>
        onload = () => {{
            const view = frames[0], page = view.document;
            const shown = (selector) => [...page.querySelectorAll(selector)].filter((each) => !each.closest("[hidden]"));
            const search = (text) => {{
                const input = page.getElementById("search");
                input.value = text;
                input.dispatchEvent(new view.Event("input"));
                return shown(".key b").map((name) => name.textContent);
            }};
            page.querySelectorAll(".card").forEach((card) => card.style.contentVisibility = "visible");
            const overflows = page.documentElement.scrollWidth > page.documentElement.clientWidth;
            document.title = encodeURIComponent(JSON.stringify((() => {{ {probe} }})()));
        }};</script>"#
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
        ])
        .args(flags);
    // Chromium refuses to start as root with its sandbox.
    browser.args((folder.0.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser
        .arg(format!("--user-data-dir={}", folder.path("profile")))
        .arg(format!("file://{}", folder.write("harness.html", harness)));
    let output =
        browser.output().expect("cannot run the browser: use scripts/test, or set KEYSCHEMA_TEST_BROWSER");
    let dom = String::from_utf8(output.stdout).unwrap();
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let encoded = title.unwrap_or_else(|| panic!("no result: {}", String::from_utf8_lossy(&output.stderr))).0;
    serde_json::from_str(&percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap()).unwrap()
}

#[test]
#[ignore = "needs Chromium: run scripts/test"]
fn the_shops_page_highlights_searches_and_fits_a_phone() {
    let probe = r#"
        const marks = [...page.querySelectorAll('#group-0-item_card mark')].map((mark) => mark.textContent);
        const found = [search("ORDER audit"), search("no such thing")];
        search("");
        [...page.querySelectorAll(".owner")].find((owner) => owner.textContent == "accounts").click();
        return { overflows, marks, found, owned: shown(".key b").map((name) => name.textContent),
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
#[ignore = "needs Chromium: run scripts/test"]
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
    let probe = r#"return { overflows, all: search("").length, found: search("family737:"), images: page.images.length,
        scripts: page.scripts.length, owner: page.querySelector(".owner").textContent, title: page.title };"#;
    assert_eq!(
        in_browser(&schema, 340, &[], probe),
        json!({"overflows": false, "all": 1001, "found": ["k737_"], "images": 0, "scripts": 1, "owner": markup, "title": "Redis keys: <img>"})
    );
}
