//! Random Lua scripts that always end.
//!
//! A script moves keys, other text, nils and numbers through tables, functions and built-ins, and then
//! uses what comes out as a key. Forms are written as templates, in which `$x` stands for a random
//! part of the kind `x`: see `Generator::part`. Each script uses only a few of the forms, which makes
//! it likely that those few meet.

use fastrand::Rng;

const LEAVES: &[&str] = &[
    "KEYS[1]", "KEYS[2]", "KEYS[1]", "'global'", "nil", "nil", "false", "true", "$n", "$x", "$x", "ARGV[1]",
    "ARGV[2]", "ARGV[3]", "ARGV[4]", "''",
];

const VALUES: &[&str] = &[
    "($m)",
    "($v or $v)",
    "($v and $v)",
    "($v and $v or $v)",
    "(not $v)",
    "(not $v == $v)",
    "($v == $v)",
    "(#$t < $n)",
    "(#KEYS >= $n and KEYS[3])",
    "KEYS[3]",
    "$c",
    "$t[$i]",
    "$t[$i]",
    "$t.name",
    "$t",
    "$f",
    "#$t",
    "($s .. $s)",
    "($s .. $s .. $s)",
    "('{' .. $s .. '}' .. $s)",
];

const TEXTS: &[&str] = &[
    "KEYS[1]",
    "KEYS[2]",
    "ARGV[1]",
    "ARGV[2]",
    "ARGV[3]",
    "ARGV[4]",
    "'x:'",
    "''",
    "'{'",
    "'}'",
    "$n",
    "$x",
    "tostring($v)",
    "$c",
];

/// Text that is put together by a built-in.
const COMPOSED: &[&str] = &[
    "string.format('%s%s', $s, $s)",
    "string.format('%s%d', $s, $n)",
    "string.format('%s:%s', $l)",
    "string.format('lock:{%s}', $s)",
    "string.format('lock:{%d}', $s)",
    "string.format('{%s%%}%s', $s, $s)",
    "string.format('%%s%s', $s, $s)",
    "string.format('%.2s%s', $s, $s)",
    "string.format('%9s', $s)",
    "string.format('%c%s', 123, $s)",
    "string.format('%q', $s)",
    "string.format($s, $l)",
    "('%s:x'):format($s)",
    "table.concat({ $s, $s })",
    "table.concat({ $s, $s, $s }, $s)",
    "table.concat({ 'lock:{', $s, '}' })",
    "table.concat({ $l }, ':')",
    "table.concat($t, $s)",
    "table.concat($t, '', $i)",
    "table.concat($t, nil, $i, $i)",
];

const INDEXES: &[&str] = &[
    "$n",
    "$n",
    "$n",
    "$n",
    "$n",
    "-1",
    "#$t",
    "#$t + 1",
    "#$t - 1",
    "select('#', $l)",
    "tonumber(ARGV[4])",
    "'1'",
    "1.5",
    "$x",
];

/// Calls, which may give any number of values.
const CALLS: &[&str] = &[
    "unpack($t)",
    "unpack($t)",
    "unpack($t, $i)",
    "unpack($t, $i, $i)",
    "unpack($t, nil, $i)",
    "unpack($t, $l)",
    "(table.unpack or unpack)($t)",
    "select($i, $l)",
    "select($n + 1, $l)",
    "select('#', $l)",
    "assert($l)",
    "pcall($f, $l)",
    "pcall(error, $v)",
    "xpcall($f, $f)",
    "$f($l)",
    "$f($l)",
    "ipairs($t)",
    "pairs($t)",
    "next($t)",
    "next($t, $n)",
    "ipairs($t)($t, $n)",
    "pairs($t)($t)",
    "table.insert($t, $v)",
    "table.insert($t, $n, $v)",
    "table.insert($t, $n, $m)",
    "table.insert($t, $m)",
    "table.remove($t)",
    "table.remove($t, $i)",
    "table.sort($t)",
    "table.sort($t, $f)",
    "table.concat($t)",
    "table.concat($t, $s)",
    "table.getn($t)",
    "table.maxn($t)",
    "rawget($t, $i)",
    "rawset($t, $n, $v)",
    "rawequal($v, $v)",
    "tostring($l)",
    "tonumber($l)",
    "type($l)",
    "$b",
    "redis.log(redis.LOG_DEBUG, 'x')",
    "redis.call('GET', KEYS[1])",
    "redis.pcall('ECHO', $v)",
];

/// The built-ins that only make data of their arguments.
const DATA_CALLS: &[&str] = &[
    "math.floor($n)",
    "math.ceil($n)",
    "math.min($n, $n)",
    "math.max($n, $n)",
    "math.abs($n)",
    "math.fmod($n, 2)",
    "math.pow($n, 2)",
    "math.sqrt($n)",
    "math.random(2)",
    "string.len($s)",
    "string.format('%s', $s)",
    "string.sub($s, $n)",
    "string.rep($s, $n)",
    "string.lower($s)",
    "string.upper($s)",
    "string.reverse($s)",
    "string.char(123)",
    "KEYS[1]:sub($n)",
    "cjson.encode($v)",
    "cjson.decode('[\"global\"]')",
    "cmsgpack.pack($v)",
    "struct.pack('b', $n)",
    "redis.sha1hex($s)",
    "redis.error_reply('x')",
    "redis.status_reply('x')",
];

const TABLES: &[&str] = &[
    "({})",
    "({ $l })",
    "({ $l })",
    "({ $v, $v, $v })",
    "((function(t, ...) t[#t + 1] = $v return t end)({ $n }))",
    "({ $m, name = $v })",
    "({ [$n] = $v, $l })",
    "KEYS",
    "ARGV",
];

const FUNCTIONS: &[&str] = &[
    "unpack",
    "select",
    "assert",
    "next",
    "ipairs",
    "pairs",
    "pcall",
    "tostring",
    "table.insert",
    "table.remove",
];

/// `$X`, `$T` and `$F` declare a value, a table and a function; `$[` and `$]` open and close a scope.
const STATEMENTS: &[&str] = &[
    "local $X = $l",
    "local $X, $X, $X = $l",
    "local $X, $X, $X = $m",
    "local $X",
    "local $T = $t",
    "local $F = $f",
    "$y = $v",
    "$y, $y = $l",
    "$y = $x .. $s",
    "$y = $s",
    "$y, $y = $x, $x",
    "if $v then $y = $s else $y = $s end",
    "if KEYS[$n + 1] then $B end",
    "if #KEYS < $n then return end",
    "if not $v then return end",
    "do local k = $s k = k .. $s k = k .. $s $r('DEL', k) end",
    "do local k = $s if $v then k = $s elseif $v then k = $s end $r('DEL', k) end",
    "do local k = $s for _ = 1, $n do $r('DEL', k) k = $s end end",
    "do local k = $s for _ = 1, $n do k = $s if $v then break end k = $s end $r('DEL', k) end",
    "do local k = $s repeat $E k = $s until $v $r('DEL', k) end",
    "do local k = $s local function f(...) k = $s end k = $s f() $r('DEL', k) end",
    "do local k = $s local function f() $r('DEL', k) end k = $s f() k = $s end",
    "do local k = $s pcall(function(...) k = $s assert($v) k = $s end) $r('DEL', k) end",
    "$u[$i] = $v",
    "$u.name = $v",
    "$a = $v",
    "local _ = $m",
    "local _ = $m",
    "if $v then $B end",
    "if $v then $B else $B end",
    "if $v then $B elseif $v then $B end",
    "do $B end",
    "for $[$X = 1, $n do $!$B$] end",
    "for $[$X, $X in ipairs($t) do $!$E$B$] end",
    "for $[$X, $X in pairs($t) do $!$E$B$] end",
    "for $[$X, $X in $m do $!$E$B$] end",
    "while $v do $E$B end",
    "repeat $E$B until $v",
    "$k",
];

/// Uses of a value as a key. Several make the key depend on whether there is a value, or on how many.
const KEY_USES: &[&str] = &[
    "$r('DEL', $v)",
    "$r('DEL', $x)",
    "$r('DEL', $c)",
    "$r('DEL', KEYS[3] or $s)",
    "$r('DEL', $x or KEYS[1])",
    "$r('DEL', $x or 'global')",
    "$r('DEL', $v or 'global')",
    "$r('DEL', $t[$n] or KEYS[1])",
    "$r('DEL', $t[$n] or 'global')",
    "$r('DEL', KEYS[1], $m)",
    "$r('DEL', KEYS[1], unpack($t))",
    "$r('DEL', (select($n + 1, $l)) or KEYS[1])",
    "$r('DEL', (select($n + 1, $m)) or 'global')",
    "$r('DEL', ({ 'global', KEYS[1], 'global' })[#$t + 1])",
    "$r('DEL', ({ KEYS[1], 'global', 'global' })[#{ $m } + 1])",
    "$r('DEL', ({ 'global', KEYS[1], 'global' })[#{ $m } + 1])",
    "$r('DEL', ({ 'global', 'global', KEYS[1], 'global' })[#{ $m } + 1])",
    "$r('MSET', KEYS[1], 'value', $l)",
    "$r('MSET', KEYS[1], $l)",
    "$r('DEL', (function(t, ...) table.insert(t, $n, $m) return unpack(t) end)({}))",
    "$r('DEL', (function(t, u, ...) u[#u + 1] = $v table.insert(t, unpack(u)) return t[2] end)({ 'global', KEYS[1] }, { $n }))",
    "$r('DEL', (select(2, unpack({ $v, KEYS[1], $v }))) or 'global')",
    "$r('ZUNION', $i, KEYS[1], $l)",
    "$r('XREAD', 'STREAMS', KEYS[1], 'global', $m)",
    "$r('SORT', KEYS[1], 'STORE', $s, 'ALPHA')",
    "$r('SORT', KEYS[1], 'ALPHA', 'STORE', $l)",
    "$r(unpack({ 'DEL', $l }))",
    "pcall(redis.call, 'DEL', $l)",
    "$r(ARGV[5], $v)",
    "$r(ARGV[5], KEYS[1], $l)",
    "$r(ARGV[5] .. $s, $l)",
];

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Anything,
    Table,
    Function,
}

struct Generator {
    rng: Rng,
    /// Decides which forms this script may use.
    selection: u64,
    out: String,
    /// The locals in scope.
    locals: Vec<(String, Holds)>,
    /// Locals that come into scope at the end of their statement, or at `$!`.
    declared: Vec<(String, Holds)>,
    names: usize,
    has_varargs: bool,
}

pub fn script(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        selection: rng.u64(..),
        rng,
        out: String::new(),
        locals: Vec::new(),
        declared: Vec::new(),
        names: 0,
        has_varargs: false,
    };
    let depth = generator.rng.usize(1..=3);
    generator.statement("local fuel, $T = 0, { $l }", depth);
    generator.statement("local $X = $v", 1);
    for _ in 0..generator.rng.usize(..4) {
        let form = generator.pick(STATEMENTS);
        generator.statement(form, depth);
    }
    generator.statement("$k", depth + 1);
    generator.out
}

impl Generator {
    /// Mostly one of the few forms that this script has selected.
    fn pick(&mut self, forms: &[&'static str]) -> &'static str {
        let mut selected = Rng::with_seed(self.selection ^ forms.len() as u64);
        let few = [(); 4].map(|()| selected.usize(..forms.len()));
        forms[if self.rng.u8(..5) == 0 { self.rng.usize(..forms.len()) } else { few[self.rng.usize(..4)] }]
    }

    fn one_of(&mut self, forms: &[&'static str], depth: usize) {
        let form = self.pick(forms);
        self.expand(form, depth.saturating_sub(1));
    }

    fn statement(&mut self, form: &str, depth: usize) {
        let outer = std::mem::take(&mut self.declared);
        self.expand(form, depth);
        self.locals.extend(std::mem::replace(&mut self.declared, outer));
        self.out.push_str(";\n");
    }

    fn expand(&mut self, form: &str, depth: usize) {
        let (mut characters, mut scope) = (form.chars(), 0);
        while let Some(character) = characters.next() {
            match (character == '$').then(|| characters.next().unwrap()) {
                None => self.out.push(character),
                Some('[') => scope = self.locals.len(),
                Some('!') => self.locals.append(&mut self.declared),
                Some(']') => self.locals.truncate(scope),
                Some(kind) => self.part(kind, depth),
            }
        }
    }

    fn part(&mut self, kind: char, depth: usize) {
        let is_leaf = depth == 0 || self.rng.bool();
        match kind {
            'v' => self.one_of(if is_leaf { LEAVES } else { VALUES }, depth),
            // The last form would nest without end.
            's' if depth == 0 => self.one_of(&TEXTS[..TEXTS.len() - 1], 0),
            's' => self.one_of(TEXTS, depth),
            'n' => self.out.push(self.rng.char('0'..='3')),
            'i' if depth == 0 => self.part('n', 0),
            'i' => self.one_of(INDEXES, depth),
            'm' if self.has_varargs && self.rng.bool() => self.out.push_str("..."),
            'm' => self.one_of(CALLS, depth),
            'c' => self.one_of(COMPOSED, depth),
            'b' => self.one_of(DATA_CALLS, depth),
            'k' => self.one_of(KEY_USES, depth),
            'r' => self.one_of(&["redis.call", "redis.pcall"], depth),
            'l' => self.list(depth),
            'x' | 'y' => self.local(Holds::Anything),
            'u' => self.local(Holds::Table),
            't' if is_leaf && self.has_local(Holds::Table) => self.local(Holds::Table),
            't' if depth == 0 => self.out.push_str("({})"),
            't' => self.one_of(TABLES, depth),
            'a' => {
                let table = self.some_local(Holds::Table).unwrap();
                self.out.push_str(&format!("{table}[#{table} + 1]"));
            }
            'f' if is_leaf && self.has_local(Holds::Function) => self.local(Holds::Function),
            'f' if depth == 0 || self.rng.u8(..4) == 0 => self.one_of(FUNCTIONS, depth),
            'f' => self.function(depth - 1),
            'X' => self.declare(Holds::Anything),
            'T' => self.declare(Holds::Table),
            'F' => self.declare(Holds::Function),
            'B' => self.block(depth),
            'E' => self.out.push_str("fuel = fuel + 1 if fuel > 6 then break end "),
            other => panic!("there is no part `${other}`"),
        }
    }

    /// Values, of which the last may be a call.
    fn list(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(..3) {
            self.expand("$v, ", depth);
        }
        let last = if depth > 0 && self.rng.bool() { 'm' } else { 'v' };
        self.part(last, depth);
    }

    fn block(&mut self, depth: usize) {
        let scope = self.locals.len();
        for _ in 0..self.rng.usize(..=2 * depth.min(1)) {
            let form = self.pick(STATEMENTS);
            self.statement(form, depth - 1);
        }
        self.locals.truncate(scope);
    }

    fn function(&mut self, depth: usize) {
        // The script's first statement declares `fuel`, so it cannot hold a function.
        if self.locals.len() < 2 {
            return self.out.push_str("assert");
        }
        let (pending, has_varargs) = (std::mem::take(&mut self.declared), self.has_varargs);
        let params = ["", "$X", "$X, $X", "...", "$X, ..."][self.rng.usize(..5)];
        self.has_varargs = params.ends_with("...");
        let ending =
            ["", "return $l", "return $l", "if $v then return $l end", "if $v then return $l end return $l"];
        let ending = ending[self.rng.usize(..ending.len())];
        let body = "fuel = fuel + 1 if fuel > 12 then error('no fuel') end $B";
        self.expand(&format!("(function($[{params}) $!{body} {ending}$] end)"), depth);
        (self.declared, self.has_varargs) = (pending, has_varargs);
    }

    fn declare(&mut self, holds: Holds) {
        self.names += 1;
        let name = format!("{}{}", ["x", "t", "f"][holds as usize], self.names);
        self.out.push_str(&name);
        self.declared.push((name, holds));
    }

    fn has_local(&self, wanted: Holds) -> bool {
        self.locals.iter().any(|(_, holds)| *holds == wanted)
    }

    /// Mostly a recent one, since that has been through the most.
    fn some_local(&mut self, wanted: Holds) -> Option<String> {
        let fitting: Vec<_> = self.locals.iter().filter(|(_, holds)| *holds == wanted).collect();
        let last = fitting.len().checked_sub(1)?;
        Some(fitting[self.rng.usize(..=last).max(self.rng.usize(..=last))].0.clone())
    }

    fn local(&mut self, wanted: Holds) {
        let name = self.some_local(wanted);
        self.out.push_str(name.as_deref().unwrap_or("ARGV[1]"));
    }
}
