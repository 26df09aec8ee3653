//! Text from a schema stays text in Markdown and in generated code.

use keyschema_compiler::{
    Source, check,
    emit::{docs::Reference, rust},
};
use pulldown_cmark::{Event, Options, Parser, Tag};

const PROSE: &str = r"# <script>x</script> *a* _b_ [c](http://d) ![e](f) | \| ~~g~~ &amp; `h|i` \";

fn schema() -> Source {
    let text = format!(
        "[fields]\nid = {{ type = 'u64', doc = '''\n```\nfn main() {{ panic!() }}\n```''' }}\n[keys]\n\
         a = {{ pattern = '`|<<b>*{{<id>}}\\', doc = '{PROSE}', owner = '{PROSE}', allow.clock-tag = '{PROSE}' }}\nb = '``{{<id>}} '\n\
         [groups.g]\nkeys = ['a', 'b']\ndoc = '{PROSE}'"
    );
    Source::new("<b>.toml", text)
}

/// The text that a reader sees. Panics on any markup but the reference's own.
fn visible(markdown: &str) -> String {
    let text = |event| match event {
        Event::Text(text) => text.to_string(),
        Event::Code(code) => format!("`{code}`"),
        Event::Start(
            Tag::Heading { .. }
            | Tag::Paragraph
            | Tag::Table(_)
            | Tag::TableHead
            | Tag::TableRow
            | Tag::TableCell,
        )
        | Event::End(_) => "\n".into(),
        other => panic!("{other:?} in\n{markdown}"),
    };
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(text).collect()
}

#[test]
fn markdown() {
    let text = visible(&Reference::new(check([schema()]).schemas().unwrap()).markdown());
    assert_eq!(text.lines().filter(|line| *line == PROSE).count(), 4, "{text}");
    assert!(
        text.contains("\n``|<<b>*{<id>}\\`\n")
            && text.contains("\n```{<id>} `\n")
            && text.contains("Redis keys: <b>"),
        "{text}"
    );
}

#[test]
fn rustdoc() {
    let target = rust::Target { commands: true, json: true, uuid: true };
    let code = || rust::generate(&check([schema()]).schemas().unwrap()[0], target);
    assert_eq!(code(), code());
    let file = syn::parse_file(&code()).unwrap();
    let family = file
        .items
        .iter()
        .find_map(|item| {
            if let syn::Item::Enum(family) = item { (family.ident == "A").then_some(family) } else { None }
        })
        .unwrap();
    let lines = family.attrs.iter().map(|line| match &line.meta.require_name_value().unwrap().value {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) => line.value() + "\n",
        _ => panic!(),
    });
    let text = visible(&String::from_iter(lines));
    assert!(
        text.contains(PROSE)
            && text.contains("as in ``|<b>*{1}\\` (slot 9842)")
            && text.contains("fn main()")
            && text.contains("Declared at `<b>.toml:7`."),
        "{text}"
    );
}
