//! Files that are cut short, damaged, or not exports at all.

use super::sample::gzip;
use super::*;

const ARRAYS: &str = "ArraysAAAAAAAAAAAAAAAA";
const VALUES: &str = "valuesAAAAAAAAAAAAAAAA";

#[tokio::test]
async fn a_truncated_file_fails_with_its_offset_and_keeps_what_was_complete() {
    let site = Site::start().await;
    let end = SAMPLE.find("LibraryExtraColumn").unwrap() + 200;
    let listed = [ARRAYS, "LibraryAAAAAAAAAAAAAAA", "LibraryExtraColumnAAAA", VALUES];
    let run = site.run(site.listing(&SAMPLE[..end], &listed), site.switching()).await;
    assert!(run.error().contains(&format!("byte offset {end}: the text ends")), "{}", run.error());
    assert_eq!(site.contents(ARRAYS).await["key_values"]["0"], "zero");
    // Its pointers are not dead, and the channels after the cut are not empty.
    for id in &listed[1..] {
        assert_eq!(site.client(id).refused("get_key_values", json!({})).await, "PROJECT_NOT_FOUND");
    }

    site.switch(SAMPLE).await.ok();
    site.assert_holds_the_sample().await;
}

#[tokio::test]
async fn damage_is_named_by_its_offset() {
    let site = Site::start().await;
    let record = SAMPLE.find(r#""{\"v\":\"no id"#).unwrap();
    let colon = SAMPLE.find(VALUES).unwrap() + VALUES.len() + 1;
    for (at, byte, offset, cause) in [
        (colon, b';', colon, "expected a colon"),
        (record + 10, 0, record + 10, "a string holds a control character"),
        (record + 10, 0xff, record + 10, "the text is not UTF-8"),
        (record + 10, b'\\', record, "invalid escape"),
    ] {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        bytes[at] = byte;
        let run = site.run(site.sources(bytes), Job::DryRun).await;
        assert!(run.error().contains(&format!("byte offset {offset}: {cause}")), "{}", run.error());
        assert_eq!(run.summary.channels - run.summary.failed, 8);
    }
    let zipped = gzip(SAMPLE.as_bytes());
    for cut in [zipped.len() / 2, zipped.len() - 2] {
        let error = site.run(site.sources(&zipped[..cut]), Job::DryRun).await.error();
        assert!(error.contains("byte offset"), "{error}");
    }
}

#[tokio::test]
async fn what_is_no_export_is_refused_and_switches_nothing() {
    let site = Site::start().await;
    for text in [
        r#"{"error": "Permission denied"}"#,
        "[1]",
        "5",
        "",
        "<html>",
        "{} {}",
        r#"{"v3": {"config": 1}}"#,
    ] {
        let run = site.try_run(site.listing(text, &["a"]), site.switching()).await;
        let error = format!("{:#}", run.and_then(|run| run.summary.check()).unwrap_err());
        assert!(
            error.contains("neither a backup") || error.contains("byte offset"),
            "{text}: {error}"
        );
    }
    assert_eq!(site.assert_sound().await, 0);
}

#[tokio::test]
async fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let site = Site::start().await;
    site.switch(format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))).await.ok();
    site.assert_holds_the_sample().await;

    let listed = Selection::read_list(&site.file("\u{feff}-a\r\n\r\n b \r\n-a")).unwrap();
    assert_eq!(Vec::from_iter(listed), ["-a", "b"]);
    let error = Selection::read_list(&site.file("a\nb,c\n")).unwrap_err();
    assert!(format!("{error:#}").contains("line 2"));
}

#[tokio::test]
async fn a_channel_too_large_to_hold_comes_back_from_its_temporary_file() {
    let site = Site::start().await;
    let table = |letter: &str| {
        let record = format!(r#""{{\"v\":\"{}\"}}""#, letter.repeat(100_000));
        format!(r#""{letter}":{{"records":[{}]}}"#, vec![record; 90].join(","))
    };
    let node =
        format!(r#"{{"storage":{{"tables":{{{}}}}}}}"#, ["c", "b", "a"].map(table).join(","));
    site.run(site.listing(node, &["a"]), site.switching()).await.ok();
    for letter in ["a", "b", "c"] {
        let table = site.client("a").project().table(letter).open().await.unwrap();
        let last = table.record(89).await.unwrap().unwrap();
        assert!(last.to_stored() == format!(r#"{{"v":"{}"}}"#, letter.repeat(100_000)), "{letter}");
    }
}
