//! A schema's API with every name, type and expression written in one language, for that language's template.

mod functions;
mod types;

pub use types::view;

pub struct View {
    /// The schema's file, without its folder, safe for a comment.
    pub source: String,
    pub codecs: Vec<Definition>,
    pub ids: Vec<Id>,
    pub enums: Vec<Enum>,
    pub families: Vec<Family>,
    /// The prefix, groups and spread groups.
    pub holders: Vec<Holder>,
    /// The items of scripts' lists that have several parts.
    pub records: Vec<Record>,
    pub libraries: Vec<Library>,
    /// Whether a script takes a length of time.
    pub takes_duration: bool,
}

/// A library of Redis Functions, as a constant.
pub struct Library {
    pub name: String,
    pub digest: String,
    /// Literals that together are the source, mostly a line each.
    pub source: Vec<String>,
}

impl View {
    pub fn has_times(&self) -> bool {
        self.takes_duration || self.families.iter().any(|family| family.ttl.is_some())
    }
}

pub struct Definition {
    pub name: String,
    pub of_type: String,
    pub value: String,
}

/// A field's own type.
pub struct Id {
    pub name: String,
    /// The field's name in the schema.
    pub field: String,
    pub plain_type: String,
    pub is_u64: bool,
}

pub struct Enum {
    pub name: String,
    pub doc: String,
    /// Each `value` is a string literal.
    pub variants: Vec<Definition>,
}

pub struct Family {
    pub name: String,
    pub doc: String,
    /// The name of the TTL constant, and its value in milliseconds.
    pub ttl: Option<(String, u128)>,
    pub functions: Vec<Function>,
}

/// A type whose values hold encoded fields.
pub struct Holder {
    pub name: String,
    pub doc: String,
    pub is_prefix: bool,
    /// In a hot group the constructor is private, and is named after `place`.
    pub constructor: Signature,
    pub held: Vec<Held>,
    pub methods: Vec<Function>,
    /// The type of its list of keys, if they share a slot.
    pub key_list: Option<String>,
    pub placement: Option<Placement>,
}

impl Holder {
    pub fn key_methods(&self) -> impl Iterator<Item = &Function> {
        self.methods.iter().filter(|method| matches!(method.body, Body::Key(_)))
    }

    /// Whether a key or a script has taken this name.
    pub fn has_method(&self, name: &str) -> bool {
        self.methods.iter().any(|method| method.signature.name == name)
    }

    pub fn has_binary_keys(&self) -> bool {
        self.key_methods().any(|method| method.is_binary)
    }

    /// The placement, if this is the co-located type of a hot group, which has the function `place`.
    pub fn places(&self) -> Option<&Placement> {
        self.placement.as_ref().filter(|_| self.key_list.is_some())
    }
}

/// A field whose encoded value a `Holder` stores.
#[derive(Clone)]
pub struct Held {
    pub name: String,
    pub is_binary: bool,
    /// The expression for the encoded value.
    pub value: String,
}

/// The two types of a hot group.
#[derive(Clone)]
pub struct Placement {
    /// The name of the interface that both types implement.
    pub interface: String,
    pub spread: String,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub doc: String,
    pub params: Vec<Param>,
    /// The schema can refuse one of its arguments.
    pub can_fail: bool,
    pub guards: Vec<Guard>,
}

#[derive(Clone)]
pub struct Param {
    pub name: String,
    pub of_type: String,
}

/// An argument check: if the condition `test` is true, the value is invalid for `codec`.
#[derive(Clone)]
pub struct Guard {
    pub test: String,
    pub codec: String,
}

impl Signature {
    /// The parameters' names, as the arguments of a call.
    pub fn arguments(&self) -> String {
        Vec::from_iter(self.params.iter().map(|param| param.name.as_str())).join(", ")
    }
}

pub struct Function {
    pub signature: Signature,
    /// Its key, or one of its script's inputs, is bytes.
    pub is_binary: bool,
    pub body: Body,
}

pub enum Body {
    Key(String),
    Parse(Parse),
    Glob(String),
    Globs(Vec<String>),
    /// With the text that is hashed.
    Slot(String),
    Script(Script),
}

pub struct Parse {
    /// For each pattern, its literals and codecs as a comma-separated list.
    pub forms: Vec<String>,
    /// Each `value` is the expression that reads the field.
    pub fields: Vec<Definition>,
}

impl Script {
    pub fn call_type(&self) -> &'static str {
        if self.function.is_some() { FUNCTION_CALL } else { "ScriptCall" }
    }
}

const FUNCTION_CALL: &str = "FunctionCall";

pub struct Script {
    /// Literals that together are the source, mostly a line each.
    pub source: Vec<String>,
    pub digest: String,
    /// For a function, in place of those: the name of its library's constant, and its own name on a server.
    pub function: Option<(String, String)>,
    pub inputs: Vec<Input>,
    /// The first key is sent again as the last argument.
    pub is_guarded: bool,
}

/// An entry of KEYS or ARGV.
pub struct Input {
    pub is_key: bool,
    /// The list parameter, if this entry is repeated for each of its items.
    pub list: Option<String>,
    /// The loop variable over `list`. It differs between KEYS and ARGV, since Python's loops share one scope.
    pub item: &'static str,
    pub uses_item: bool,
    pub guards: Vec<Guard>,
    pub value: String,
}

pub struct Record {
    pub name: String,
    pub parts: Vec<Param>,
}
