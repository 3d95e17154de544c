use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, from_value, json};

use super::{Cleaning, Effect};
use crate::limits::Limits;
use crate::{Deadline, GridBuilder, Record, Result};

fn clean(records: Value, cleaning: Value) -> Result<(Value, Effect)> {
    let mut grid = GridBuilder::default();
    for (id, record) in (1..).zip(records.as_array().unwrap()) {
        grid.push(id, &Record::parse(&record.to_string()).unwrap());
    }
    let cleaning: Cleaning = from_value(cleaning).unwrap();
    let (grid, effect) =
        cleaning.apply(grid.finish(), |name| name == "pinned", Limits::APP_LAB, Deadline::NONE)?;
    Ok((grid.to_json().parse().unwrap(), effect))
}

/// One column's cells after a step, and how many it said that it changed.
fn cells(before: Value, step: Value) -> (Value, usize) {
    let records = before.as_array().unwrap().iter().map(|cell| json!({"v": cell})).collect();
    let (after, effect) = clean(records, json!({"step": step})).unwrap();
    (after.as_array().unwrap().iter().map(|it| it["v"].clone()).collect(), effect.cells)
}

fn calculated(formula: &str) -> Result<Value> {
    let records = json!([{"a": 6, "b c]": "1,500", "t": "x"}, {"a": 0, "b c]": "NA", "t": "y"}]);
    let (after, _) =
        clean(records, json!({"step": {"op": "calculate", "name": "n", "formula": formula}}))?;
    Ok(json!([after[0]["n"], after[1]["n"]]))
}

#[test]
fn cells_are_edited_as_a_spreadsheet_would() {
    let replace = |find: &str, with: &str| json!({"op": "replace", "find": find, "with": with});
    let whole =
        json!({"op": "replace", "find": "NA", "with": "", "whole_cell": true, "match_case": true});
    let merge = json!({"op": "merge", "column": "v", "groups": [{"values": ["Dog", "dog ", "dog", 1], "into": "dog"}]});
    for (step, before, after, count) in [
        (replace("É", "e"), json!(["été", "ÉÉ", 5, null]), json!(["ete", "ee", 5, null]), 2),
        (replace(" kg", ""), json!(["5 kg", "05 kg", " kg"]), json!([5, "05", null]), 3),
        (replace("9", "1"), json!([99, "99", true]), json!([11, "11", true]), 2),
        (replace("a", "aa"), json!(["aba"]), json!(["aabaa"]), 1),
        (whole, json!(["NA", "na", "NAME"]), json!([null, "na", "NAME"]), 1),
        (
            json!({"op": "trim"}),
            json!([" a  b\u{a0}", "a\nb", " ", " 5", ""]),
            json!(["a b", "a\nb", null, 5, ""]),
            3,
        ),
        (
            json!({"op": "change_case", "case": "title"}),
            json!(["o'NEIL (mary-jo)", true]),
            json!(["O'neil (Mary-Jo)", true]),
            1,
        ),
        (
            json!({"op": "change_case", "case": "upper"}),
            json!(["straße", "A"]),
            json!(["STRASSE", "A"]),
            1,
        ),
        (
            merge,
            json!(["Dog", "dog ", "dog", "DOG", 1, "1"]),
            json!(["dog", "dog", "dog", "DOG", "dog", "1"]),
            3,
        ),
    ] {
        assert_eq!(cells(before, step.clone()), (after, count), "{step}");
    }
}

#[test]
fn a_step_takes_only_the_rows_that_its_filter_picks() {
    let records = json!([{"k": "a", "v": "x"}, {"k": "a", "v": "x"}, {"k": "b", "v": "x"}, {"k": "b", "v": "x"}]);
    let under = |step: Value| {
        clean(records.clone(), json!({"step": step, "where": [["k", "=", "b"]]})).unwrap()
    };
    let field = |after: &Value, name: &str| {
        Value::from_iter(after.as_array().unwrap().iter().map(|it| it[name].clone()))
    };
    let (after, effect) = under(json!({"op": "delete_rows"}));
    assert_eq!((field(&after, "id"), effect.rows, effect.cells), (json!([1, 2]), 2, 4));
    assert_eq!(field(&under(json!({"op": "remove_duplicates"})).0, "id"), json!([1, 2, 3]));
    let upper = under(json!({"op": "change_case", "column": "v", "case": "upper"})).0;
    assert_eq!(
        (field(&upper, "v"), field(&upper, "k")),
        (json!(["x", "x", "X", "X"]), json!(["a", "a", "b", "b"]))
    );
}

#[test]
fn a_column_is_empty_only_if_no_row_shows_anything_in_it() {
    let records = json!([{"a": null, "b": " ", "c": 0, "d": "NA", "pinned": null}, {"a": ""}]);
    let (_, effect) = clean(records, json!({"step": {"op": "remove_empty_columns"}})).unwrap();
    assert_eq!(effect.columns, ["a", "b"]);
}

#[test]
fn no_record_grows_past_the_limit() {
    let step = json!({"op": "replace", "find": "a", "with": "a".repeat(1_000)});
    for record in [json!({"v": "a".repeat(4_000)}), json!({"v": "aaa", "w": "aaa"})] {
        assert!(
            clean(json!([record]), json!({"step": step}))
                .unwrap_err()
                .message
                .starts_with("Record 1")
        );
    }
}

#[test]
fn a_formula_is_read_as_at_school() {
    for (formula, expected) in [
        ("= 1 + a * 2 - 3", json!([10, -2])),
        ("(1 + a) × 2 ÷ 4", json!([3.5, 0.5])),
        ("-a^2 + 2^-1", json!([-35.5, 0.5])),
        ("12 / a / 2", json!([1, null])),
        ("[b c]]] / 1000 + id", json!([2.5, null])),
        ("0.1 + 0.2", json!([0.3, 0.3])),
        ("ROUND(1.005, 2) + round(a / 4) + abs(-1) + sqrt(a - 2)", json!([6.01, null])),
    ] {
        assert_eq!(calculated(formula).unwrap(), expected, "{formula}");
    }
    for (formula, message) in [
        ("a +", "a number or a column at its end"),
        ("a 2", "before \"2\""),
        ("1,000 * a", "before \",000 * a\""),
        ("(a", "needs ) at its end"),
        ("[a", "lacks a ]"),
        ("b c", "square brackets"),
        ("t * 2", "does not hold numbers"),
        ("inf", "no column \"inf\""),
        (&"(".repeat(900), "too deeply"),
    ] {
        let refusal = calculated(formula).unwrap_err().message;
        assert!(refusal.contains(message), "{formula}: {refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_formula_gives_numbers_or_a_refusal(formula in r"([-+*/^(),\[\] a0-9.é]|round|1e308){0,12}") {
        let is_number = |cell: &Value| cell.is_number() || cell.is_null();
        prop_assert!(calculated(&formula).map_or(true, |cells| is_number(&cells[0]) && is_number(&cells[1])));
    }
}
