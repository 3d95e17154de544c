//! One seeded list of numbers, and one of dates, in every spelling and order. Each must give the rows
//! that the plain values do.

use fastrand::Rng;

use super::*;

const ROWS: usize = 30;
const GAPS: [&str; 7] = ["", "NA", "N/A", "#N/A", "***", ":", "-"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

type Spelling = fn(i64) -> Value;
type Comparison = fn(&i64, &i64) -> bool;

/// A number of hundredths, with these marks between its thousands and before its decimals.
fn written(cents: i64, group: &str, decimal: &str) -> String {
    let digits = (cents.abs() / 100).to_string().into_bytes();
    let groups: Vec<_> = digits.rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!(
        "{}{}{decimal}{:02}",
        if cents < 0 { "-" } else { "" },
        groups.join(group),
        cents.abs() % 100
    )
}

const NUMBERS: [Spelling; 12] = [
    |cents| json!(cents as f64 / 100.0),
    |cents| json!(written(cents, "", ".")),
    |cents| json!(written(cents, ",", ".")),
    |cents| json!(written(cents, "", ",")),
    |cents| json!(written(cents, ".", ",")),
    |cents| json!(written(cents, "\u{202f}", ",") + "\u{a0}€"),
    |cents| json!(written(cents, "'", ".")),
    |cents| json!(format!("${}", written(cents, ",", "."))),
    |cents| json!(format!(" {}% ", written(cents, "", "."))),
    |cents| json!(format!("{cents}e-2")),
    |cents| {
        json!(if cents < 0 {
            format!("({})", written(-cents, ",", "."))
        } else {
            written(cents, ",", ".").trim_start_matches('0').into()
        })
    },
    |cents| {
        if cents % 2 == 0 { json!(cents as f64 / 100.0) } else { json!(written(cents, ",", ".")) }
    },
];

/// Dates are numbers such as 20240508, which sort as they do.
fn date(number: i64, format: &str) -> Value {
    let (year, month, day) = (number / 10_000, number / 100 % 100, number % 100);
    let name = MONTHS[month as usize - 1];
    let parts = [
        ("{yyyy}", year.to_string()),
        ("{yy}", format!("{:02}", year % 100)),
        ("{mm}", format!("{month:02}")),
        ("{m}", month.to_string()),
        ("{dd}", format!("{day:02}")),
        ("{d}", day.to_string()),
        ("{month}", name.to_owned()),
        ("{mon}", name[..3].to_owned()),
    ];
    json!(parts.iter().fold(format.to_owned(), |text, (part, value)| text.replace(part, value)))
}

const DATES: [Spelling; 15] = [
    |it| date(it, "{yyyy}-{mm}-{dd}"),
    |it| date(it, "{yyyy}-{mm}-{dd}T00:00:00Z"),
    |it| date(it, "{yyyy}-{mm}-{dd}T05:30:00.000000+05:30"),
    |it| date(it, "{yyyy}-{mm}-{dd} 00:00"),
    |it| date(it, "{yyyy}/{m}/{d}"),
    |it| date(it, "{m}/{d}/{yyyy}"),
    |it| date(it, "{m}/{d}/{yy}"),
    |it| date(it, "{m}/{d}/{yyyy}, 12:00:00 AM"),
    |it| date(it, "{dd}/{mm}/{yyyy}"),
    |it| date(it, "{dd}.{mm}.{yyyy}"),
    |it| date(it, "{d}-{m}-{yyyy}"),
    |it| date(it, "{d} {month} {yyyy}"),
    |it| date(it, "{dd}-{mon}-{yy}"),
    |it| date(it, "{month} {d}, {yyyy}"),
    |it| date(it, "{mon} {dd} {yyyy} 02:00:00 GMT+0200 (Central European Summer Time)"),
];

/// The ids of every page, through the route and through GraphQL.
async fn paged(
    client: &Client,
    test: Option<(&str, &str, &Value)>,
    descending: bool,
) -> [Vec<u64>; 2] {
    let conditions = Vec::from_iter(test.map(|(operator, _, value)| json!(["v", operator, value])));
    let filter = test.map_or(String::new(), |(_, name, value)| format!("v: {{{name}: {value}}}"));
    let query = format!(
        "query($after: String) {{ t(where: {{{filter}}}, order_by: v, descending: {descending}, limit: 12, cursor: $after) {{ cursor records {{ id }} }} }}"
    );
    let (mut found, mut cursor) = ([Vec::new(), Vec::new()], Value::Null);
    loop {
        let params = json!({"where": conditions, "order_by": "v", "descending": descending, "limit": 12, "cursor": cursor});
        let page = client.ok("query_records", on_t(params)).await;
        let reply = graphql(client, &query, json!({"after": cursor})).await;
        assert_eq!(reply["data"]["t"]["cursor"], page["cursor"], "{reply}");
        found[0].extend(ids(&page));
        found[1].extend(ids(&reply["data"]["t"]));
        cursor = page["cursor"].clone();
        if cursor.is_null() {
            return found;
        }
    }
}

async fn assert_all_agree(mut values: Vec<Option<i64>>, spellings: &[Spelling], random: &mut Rng) {
    let (stack, mut histograms) = (Stack::start().await, Vec::new());
    let mut distinct = Vec::from_iter(values.iter().flatten().copied());
    distinct.sort();
    distinct.dedup();
    let place = |value: i64| distinct.binary_search(&value).unwrap();
    for (number, spell) in spellings.iter().enumerate() {
        random.shuffle(&mut values);
        let mut gap =
            || GAPS.get(random.usize(..=GAPS.len())).map(|gap| json!(gap)).unwrap_or_default();
        let record = |value: &Option<i64>| json!({"v": value.map_or_else(&mut gap, spell), "place": value.map_or(0, place)});
        let client = stack.project().await;
        client
            .ok(
                "populate_tables",
                json!({"tables_json": {"t": Value::from_iter(values.iter().map(record))}}),
            )
            .await;

        let bound = distinct[random.usize(..distinct.len())];
        let operand = spell(bound);
        let about = format!("spelling {number}, as in {operand}");
        let ranges: [(&str, &str, Comparison); 4] = [
            ("<", "lt", i64::lt),
            ("<=", "lte", i64::le),
            (">", "gt", i64::gt),
            (">=", "gte", i64::ge),
        ];
        for range in [None, None].into_iter().chain(ranges.map(Some)).enumerate() {
            let (descending, range) = (range.0 % 2 == 1, range.1);
            let passes = |value: &Option<i64>| {
                range.is_none_or(|(.., holds)| value.is_some_and(|it| holds(&it, &bound)))
            };
            let mut expected =
                Vec::from_iter((1_u64..).zip(&values).filter(|(_, value)| passes(value)));
            expected.sort_by_key(|(_, value)| {
                (value.is_none(), value.map(|it| if descending { -it } else { it }))
            });
            let expected = Vec::from_iter(expected.into_iter().map(|(id, _)| id));
            let test = range.map(|(operator, name, _)| (operator, name, &operand));
            assert_eq!(
                paged(&client, test, descending).await,
                [expected.clone(), expected],
                "{about}, {test:?}"
            );
        }

        let heights = |chart: Value| {
            Vec::from_iter(
                chart["figures"].as_array().unwrap()[1..]
                    .iter()
                    .map(|row| row[1].as_str().unwrap().parse::<usize>().unwrap()),
            )
        };
        let line = chart(&client, json!({"kind": "line", "x": "v", "y": "place"})).await;
        assert_eq!(
            line["left_out"]["blank"],
            values.iter().filter(|it| it.is_none()).count(),
            "{about}"
        );
        assert_eq!(heights(line), Vec::from_iter(0..distinct.len()), "{about}");
        let count = |value: &i64| values.iter().filter(|it| **it == Some(*value)).count();
        let bars = chart(&client, json!({"kind": "bar", "x": "v"})).await;
        assert_eq!(heights(bars), Vec::from_iter(distinct.iter().map(count)), "{about}");
        let histogram = chart(&client, json!({"kind": "histogram", "x": "v"})).await;
        assert_eq!(histogram["charted"], values.iter().flatten().count(), "{about}");
        histograms.push(figures(&histogram));
        assert_eq!(histograms[0], histograms[number], "{about}");
    }
}

/// With gaps, and with some values repeated.
fn list(random: &mut Rng, value: fn(&mut Rng) -> i64) -> Vec<Option<i64>> {
    let mut values = Vec::from_iter((0..ROWS).map(|row| (row % 6 != 0).then(|| value(random))));
    values.extend_from_within(..4);
    values
}

#[tokio::test]
async fn numbers_give_the_same_rows_in_every_spelling() {
    let mut random = Rng::with_seed(1);
    let cents = |random: &mut Rng| {
        random.i64(-300..1_000) * 10_i64.pow(random.u32(..7)) + random.i64(0..99)
    };
    assert_all_agree(list(&mut random, cents), &NUMBERS, &mut random).await;
}

#[tokio::test]
async fn dates_give_the_same_rows_in_every_spelling() {
    let mut random = Rng::with_seed(1);
    let day = |random: &mut Rng| {
        random.i64(1958..2026) * 10_000 + random.i64(1..=12) * 100 + random.i64(1..=28)
    };
    assert_all_agree(list(&mut random, day), &DATES, &mut random).await;
}
