//! Seeded random schemas, and calls of their functions.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fastrand::Rng;
use keyschema_compiler::{Source, check};
use serde_json::Value as Json;

const FIELDS: [&str; 22] = [
    "'u8'",
    "'u16'",
    "'u32'",
    "'u64'",
    "'u128'",
    "'i8'",
    "'i16'",
    "'i32'",
    "'i64'",
    "'i128'",
    "'uuid'",
    "'ip'",
    "'escaped'",
    "'raw'",
    "'str'",
    "{ type = 'u64', pad = 22 }",
    "{ type = 'u8', pad = 2 }",
    "{ type = 'u128', pad = 64 }",
    "{ type = 'enum', values = { a = 'é', b = 'é😀', c = '*' } }",
    "{ type = 'str', chars = 'a-zé😀', min_len = 0, max_len = 6 }",
    "{ type = 'str', chars = '^{}', min_len = 3, not = ['meta', 'é😀'] }",
    "{ type = 'str', chars = '0-9a-f-', min_len = 2, max_len = 4 }",
];

pub fn schema(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let separator = [":", "|", "\\\\"][seed as usize % 3];
    let prefix = ["", "app/<f18>/", "é$"][seed as usize % 3];
    let mut schema = format!(
        "rules = {{ oversized-tag = 'off', unneeded-tag = 'off' }}\nschema = {{ separator = \"{separator}\", prefix = '{prefix}' }}\n"
    );
    schema.extend(FIELDS.iter().enumerate().map(|(number, field)| format!("fields.f{number} = {field}\n")));
    for number in 0..40 {
        let (tag, is_group) = (rng.usize(..FIELDS.len()), number % 4 == 0);
        let mut rest = |first: usize| {
            let fields: Vec<_> =
                [first].into_iter().chain((0..rng.usize(..3)).map(|_| rng.usize(..FIELDS.len()))).collect();
            fields
                .into_iter()
                .map(|field| {
                    format!(
                        "{}<f{field}>",
                        [separator, separator, separator, "", "-", "[😀]"][rng.usize(..6)]
                    )
                })
                .collect::<String>()
        };
        let more = match is_group {
            false => format!("keys.k{number} = \"{number}#{}\"\n", rest(number % FIELDS.len())),
            true => format!(
                "keys.k{number} = \"{number}#{{t<f{tag}>}}\"\nkeys.m{number} = \"{number}+{{t<f{tag}>}}{}\"\ngroups.g{number} = {{ keys = ['k{number}', 'm{number}']{} }}\n",
                rest(number % FIELDS.len()),
                if number % 8 == 0 { ", hot = 'spread'" } else { "" }
            ),
        };
        if check([Source::new("random", schema.clone() + &more)]).schemas().is_some() {
            schema += &more;
        }
    }
    schema
}

#[derive(Clone)]
pub enum Value {
    /// Its type, and its two's complement.
    Integer(String, u128),
    Uuid(u128),
    Ip(IpAddr),
    /// Its type, and its place there.
    Variant(String, usize),
    Str(String),
    Escaped(String),
    Raw(Vec<u8>),
}

/// A call that gives a key: of a family's `key`, or of a group's method.
pub struct Call {
    pub family: String,
    pub values: Vec<Value>,
    /// Its name, its values, and for a hot one whether the tenant is hot.
    pub group: Option<(String, Vec<Value>, Option<bool>)>,
}

pub struct Family {
    pub name: String,
    pub fields: Vec<String>,
    pub is_binary: bool,
    pub is_hot: bool,
}

/// A schema as `keyschema docs` describes it.
pub struct Model {
    pub name: String,
    /// The values of the prefix's fields, the same for all calls.
    pub prefix: Vec<Value>,
    pub families: Vec<Family>,
    pub calls: Vec<Call>,
}

fn fields_in(pattern: &Json) -> Vec<String> {
    let mut fields = Vec::new();
    for piece in pattern.as_str().unwrap().replace("<<", "").split('<').skip(1) {
        let name = piece.split('>').next().unwrap().to_owned();
        fields.extend((!fields.contains(&name)).then_some(name));
    }
    fields
}

fn value(field: &Json, rng: &mut Rng) -> Value {
    let mut pieces =
        |all: &[&str]| (0..rng.usize(..4)).map(|_| all[rng.usize(..all.len())]).collect::<String>();
    match field["type"].as_str().unwrap() {
        "str" => Value::Str(pieces(&["a", "a", "ab", "é", "😀", "0f", "meta", "一", "{", ":", "\n"])),
        "escaped" => Value::Escaped(pieces(&[
            "a", "%", "%25", "{", "}", ":", "|", "\\", "é", "😀", "\0", "\u{feff}", "*", "$1",
        ])),
        "raw" => Value::Raw((0..rng.usize(..4)).map(|_| b"a{}:\xff\0\xc3"[rng.usize(..7)]).collect()),
        "uuid" => Value::Uuid(rng.u128(..) >> rng.u32(..40)),
        "enum" => Value::Variant(field["name"].as_str().unwrap().into(), rng.usize(..2)),
        "ip" => Value::Ip(match rng.u8(..5) {
            0 => Ipv4Addr::from(rng.u32(..)).into(),
            1 => Ipv4Addr::from(rng.u32(..)).to_ipv6_mapped().into(),
            _ => Ipv6Addr::from([(); 8].map(|()| [0, 0, 0, 1, 0xffff, 0xa0][rng.usize(..6)])).into(),
        }),
        integer => {
            let spare = 128 - integer[1..].parse::<u32>().unwrap();
            let bits = [
                0,
                u128::MAX,
                u128::MAX >> 1,
                1 << 127,
                rng.u128(..),
                rng.u128(..) >> rng.u32(..128 - spare),
            ][rng.usize(..6)];
            Value::Integer(
                integer.into(),
                if integer.starts_with('i') { (bits as i128 >> spare) as u128 } else { bits >> spare },
            )
        }
    }
}

impl Model {
    pub fn new(name: &str, schema: &Json, rng: &mut Rng) -> Self {
        let list = |name: &str| schema[name].as_array().unwrap();
        let field = |name: &String| list("fields").iter().find(|field| field["name"] == *name).unwrap();
        let in_prefix = fields_in(&schema["prefix"]);
        let prefix = in_prefix
            .iter()
            .map(|name| {
                if field(name)["type"] == "str" { Value::Str("prod".into()) } else { value(field(name), rng) }
            })
            .collect();
        let without = |fields: Vec<String>, known: &[String]| {
            Vec::from_iter(fields.into_iter().filter(|name| !known.contains(name)))
        };
        let family = |family: &Json| {
            let fields = without(fields_in(&family["pattern"]), &in_prefix);
            let is_binary = fields.iter().any(|name| field(name)["type"] == "raw");
            Family {
                name: family["name"].as_str().unwrap().into(),
                fields,
                is_binary,
                is_hot: family["spread_pattern"].is_string(),
            }
        };
        let (families, mut calls): (Vec<_>, _) = (list("families").iter().map(family).collect(), Vec::new());
        for (family, turn) in families.iter().flat_map(|family| (0..6).map(move |turn| (family, turn))) {
            let mut values = |fields: &[String]| fields.iter().map(|name| value(field(name), rng)).collect();
            let has_family = |group: &&Json| {
                group["colocate"] == true
                    && group["keys"].as_array().unwrap().contains(&family.name.as_str().into())
            };
            calls.push(match list("groups").iter().find(has_family).filter(|_| family.is_hot || turn < 4) {
                None => Call { family: family.name.clone(), values: values(&family.fields), group: None },
                Some(group) => {
                    let bind = group["bind"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|name| name.as_str().unwrap().to_owned());
                    let held =
                        without(fields_in(&group["hashed"]).into_iter().chain(bind).collect(), &in_prefix);
                    let group = Some((
                        group["name"].as_str().unwrap().into(),
                        values(&held),
                        family.is_hot.then_some(turn % 2 == 0),
                    ));
                    Call {
                        family: family.name.clone(),
                        values: values(&without(family.fields.clone(), &held)),
                        group,
                    }
                }
            });
        }
        Self { name: name.into(), prefix, families, calls }
    }
}
