//! The reader against `serde_json` on valid input, and against anything at all.

use std::io::Read;
use std::ops::ControlFlow;

use datablock_model::{GridBuilder, Record, json as canonical};
use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use serde_json::{Map, Value, json};

use super::export::{self, Export, RawChannel};
use super::reader::{Damage, Reader};

const SAMPLE: &str = include_str!("../../../../tests/fixtures/firebase/sample.json");

/// Gives its bytes a few at a time, so that every token is cut by a refill somewhere.
struct Trickle<'a>(&'a [u8], Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let most = if self.1.bool() { 3 } else { 200 };
        let count = self.1.usize(1..=most).min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![r#"[a-cUu0-9"\\/\n\t\x01é語🐶 ]{0,40}"#, "[a-z ]{0,20}", "[0-9]{0,3}", ".{0,8}"]
}

fn scalar() -> impl Strategy<Value = Value> {
    let decimal = (-99_999i64..99_999, 0..12).prop_map(|(n, places)| n as f64 / 10f64.powi(places));
    prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        decimal.prop_map(Value::from),
        text().prop_map(Value::from),
    ]
}

fn document() -> impl Strategy<Value = Value> {
    scalar().prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

/// A record's text, with its numbers in any of their spellings.
fn record() -> impl Strategy<Value = String> {
    let name = prop_oneof![8 => "a|b|é|id|", 1 => text()];
    let cell = prop_oneof![
        8 => scalar().prop_map(|cell| cell.to_string()),
        4 => r"-?(0|[1-9][0-9]{0,17})(\.0{0,7}[0-9]{1,9}0{0,2})?([eE][-+]?[0-9])?",
        1 => document().prop_map(|cell| cell.to_string()),
        1 => r#"[-+.0-9e"\\ntrue]{0,5}"#,
    ];
    let field = (name, cell).prop_map(|(name, cell)| format!("{}:{cell}", json!(name)));
    prop::collection::vec(field, 0..5).prop_map(|fields| format!("{{{}}}", fields.join(",")))
}

/// The same JSON with some characters escaped that need not be, by `\u` or by `\U`.
fn respelled(json: &str, random: &mut Rng) -> String {
    let mut respell = |letter: char| match letter {
        '/' if random.bool() => r"\/".to_owned(),
        '\u{80}'.. if random.bool() => {
            let escape =
                |unit: &u16| format!("\\{}{unit:04x}", if random.bool() { 'U' } else { 'u' });
            letter.encode_utf16(&mut [0; 2]).iter().map(escape).collect()
        }
        _ => letter.to_string(),
    };
    json.chars().map(&mut respell).collect()
}

/// A value as Firebase means it: an array is an object, and a null is no child.
fn as_tree(value: Value) -> Value {
    let children: Vec<(String, Value)> = match value {
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        Value::Object(fields) => fields.into_iter().collect(),
        scalar => return scalar,
    };
    let present = children.into_iter().filter(|(_, child)| !child.is_null());
    present.map(|(key, child)| (key, as_tree(child))).collect()
}

fn walk(reader: &mut Reader<impl Read>) -> Result<Value, Damage> {
    let Some(mut children) = reader.enter()? else { return reader.parse() };
    let mut tree = Map::new();
    while let Some(key) = reader.next_key(&mut children)? {
        tree.insert(key.to_owned(), walk(reader)?);
    }
    Ok(tree.into())
}

/// Reads a whole document in one of the reader's ways.
fn read<'a, T>(
    bytes: &'a [u8],
    seed: u64,
    way: impl FnOnce(&mut Reader<Trickle<'a>>) -> Result<T, Damage>,
) -> Result<T, Damage> {
    let mut reader = Reader::new(Trickle(bytes, Rng::with_seed(seed)))?;
    let value = way(&mut reader)?;
    reader.finish().map(|()| value)
}

fn mutated(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    const PIECES: [&[u8]; 16] = [
        b"\"",
        b"\\",
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b":",
        b"null",
        br"\U",
        br"\ud83d",
        br"\\ud83d",
        b"\xff",
        b"\0",
        b"99999999999999999999",
        b"1e999",
    ];
    let mut bytes = bytes.to_vec();
    for _ in 0..random.u8(1..4) {
        let at = random.usize(..=bytes.len());
        let end = bytes.len().min(at + random.usize(..4));
        let piece = match random.u8(..4) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => bytes[random.usize(..=at)..at].iter().take(40).copied().collect(),
            _ => PIECES[random.usize(..PIECES.len())].to_vec(),
        };
        bytes.splice(at..end, piece);
    }
    bytes
}

/// Every table of a channel as JSON, which is all that decoding it can do.
fn decode(mut channel: RawChannel) -> anyhow::Result<Vec<String>> {
    let mut texts: Vec<_> = channel.key_values()?.into_values().collect();
    channel.take_manifest();
    while let Some(table) = channel.next_table()? {
        texts.push(table.grid.to_json());
    }
    Ok(texts)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn valid_json_is_read_as_serde_json_reads_it(value in document(), seed: u64) {
        let plain = if seed.is_multiple_of(2) { value.to_string() } else { format!("{value:#}") };
        let expected: Value = serde_json::from_str(&plain).unwrap();
        let text = respelled(&plain, &mut Rng::with_seed(seed));
        prop_assert_eq!(read(text.as_bytes(), seed, Reader::parse::<Value>), Ok(expected.clone()));
        prop_assert_eq!(read(text.as_bytes(), seed, walk), Ok(as_tree(expected)));
    }

    #[test]
    fn mutated_json_is_accepted_when_serde_json_accepts_it(value in document(), seed: u64) {
        let mut random = Rng::with_seed(seed);
        for _ in 0..20 {
            let bytes = mutated(value.to_string().as_bytes(), &mut random);
            let is_mendable = bytes.windows(2).any(|pair| pair == br"\U")
                || bytes.windows(3).any(|three| three.eq_ignore_ascii_case(br"\ud"));
            match (read(&bytes, seed, Reader::parse::<Value>), serde_json::from_slice::<Value>(&bytes)) {
                (Ok(ours), Ok(theirs)) => prop_assert_eq!(ours, theirs),
                (Ok(_), Err(_)) => prop_assert!(is_mendable),
                (Err(damage), theirs) => prop_assert!(theirs.is_err() && damage.offset <= bytes.len() as u64),
            }
        }
    }

    #[test]
    fn records_become_the_grid_that_serde_json_gives(records in prop::collection::vec(record(), 1..30), seed: u64) {
        let mut expected = GridBuilder::default();
        for (id, text) in (0..).zip(&records) {
            if let Ok(record) = Record::parse(text) {
                expected.push(id, &record);
            }
        }
        let node = json!({"counters": {"tables": {"t": {}}}, "storage": {"tables": {"t": {"records": records}}}});
        let text = respelled(&node.to_string(), &mut Rng::with_seed(seed));
        let Ok(Export::Channel(channel)) = export::read(text.as_bytes(), |_| true, |_| unreachable!()) else {
            panic!("not a channel: {text}");
        };
        prop_assert_eq!(decode(*channel).unwrap(), [expected.finish().to_json()]);
    }
}

/// `PROPTEST_CASES` sets the length of the run, as for the properties.
#[test]
fn a_fuzzed_backup_gives_valid_json_or_an_error_and_never_a_panic() {
    let compact: String = SAMPLE.lines().map(str::trim_start).collect();
    let (mut whole, mut damaged) = (0, 0);
    for seed in 0..4 * u64::from(Config::default().cases) {
        let mut random = Rng::with_seed(seed);
        let bytes = mutated(compact.as_bytes(), &mut random);
        let check = |channel| {
            for text in decode(channel)? {
                canonical::parse::<&serde_json::value::RawValue>(&text, "a table").expect(&text);
            }
            Ok(ControlFlow::Continue(()))
        };
        match export::read(Trickle(&bytes, random), |_| true, check) {
            Ok(_) => whole += 1,
            Err(_) => damaged += 1,
        }
    }
    assert!(whole > 0 && damaged > 0, "{whole} whole and {damaged} damaged");
}

#[test]
fn endless_nesting_and_an_endless_string_are_refused() {
    let endless = |start: &'static str, byte| {
        let mut reader = Reader::new(start.as_bytes().chain(std::io::repeat(byte))).unwrap();
        reader.skip().unwrap_err().cause
    };
    assert!(endless("", b'[').contains("nested over"));
    assert!(endless("\"", b'x').contains("bytes long"));
}
