//! What an author must agree to, and what a source may not publish by itself.

use datablock_model::time::HOUR;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::site::{Page, Site};
use super::*;

/// A file of `rows` rows, of which the first `gaps` have no depth.
fn lakes(rows: u64, gaps: u64) -> String {
    let depth = |n: u64| if n < gaps { String::new() } else { n.to_string() };
    let lines: Vec<_> = (0..rows).map(|n| format!("lake {n},{}\n", depth(n))).collect();
    format!("lake,depth\n{}", lines.concat())
}

/// Has a source give each file in turn. Gives each outcome, or for a draft its reason.
async fn checks_of(files: &[&str]) -> Vec<String> {
    let (author, site) = (Author::start().await, Site::start().await);
    author.set_source("Lakes", json!({"urls": [site.url("/")], "every": "1h"})).await;
    let mut outcomes = Vec::new();
    for file in files {
        site.serve("/", Page::tagged(file));
        let outcome = author.outcome_after(HOUR).await;
        let status = author.dataset("Lakes").await;
        outcomes.push(status["draft"]["reason"].as_str().map_or(outcome, str::to_owned));
    }
    outcomes
}

#[tokio::test]
async fn a_header_with_no_rows_is_refused_until_agreed_to() {
    let author = Author::start().await;
    author.stack.publish("Lakes", LAKES).await;
    for (name, version) in [("Lakes", 2), ("Seas", 1)] {
        let refusal = author.upload(json!({"name": name}), "sea,depth\n").await;
        assert_eq!((refusal.status, refusal.cost().write_units), (400, 0.0));
        assert!(refusal.text().contains("would have no rows"), "{}", refusal.text());
        let agreed = author.upload(json!({"name": name, "allow_loss": true}), "sea,depth\n").await;
        assert_eq!(agreed.ok()["version"], version);
    }
}

#[tokio::test]
async fn an_upload_takes_nothing_from_followers_until_agreed_to() {
    let author = Author::start().await;
    for (file, loss) in [
        ("lake\nBaikal\nComo\nErie\n", r#""depth""#),
        ("lake,depth\nComo,425\n", "2 of its 3 rows"),
        ("lake,depth\nBaikal,1642 m\nComo,425\nErie,64\n", r#"numbers in "depth""#),
        ("lake,depth\n,1642\nn/a,425\nErie,64\n", r#"values in "lake""#),
    ] {
        // With no followers there is nobody to lose anything.
        author.stack.publish("Unused", LAKES).await;
        assert_eq!(author.upload(json!({"name": "Unused"}), file).await.ok()["outcome"], "updated");

        author.stack.publish("Lakes", LAKES).await;
        let student = author.follower("Lakes").await;
        let rows = records(&student, "Lakes").await;
        let trial = author.upload(json!({"name": "Lakes", "dry_run": true}), file).await.ok();
        let warning = trial["preview"]["loss"].as_str().unwrap();
        assert!(warning.ends_with(&format!("and would lose {loss}.")), "{warning}");
        let refusal = author.upload(json!({"name": "Lakes"}), file).await;
        assert!(refusal.json()["msg"].as_str().unwrap().starts_with(warning));
        assert_eq!(records(&student, "Lakes").await, rows);
        author.upload(json!({"name": "Lakes", "allow_loss": true}), file).await.ok();
        assert_ne!(records(&student, "Lakes").await, rows);
    }
}

#[tokio::test]
async fn nor_does_a_rollback_or_an_approval() {
    for action in ["rollback", "approve"] {
        let author = Author::start().await;
        author.stack.publish("Lakes", "lake\nBaikal\nComo\n").await;
        author.follower("Lakes").await;
        author.upload(json!({"name": "Lakes"}), LAKES).await.ok();
        author.upload(json!({"name": "Lakes", "draft": true}), "lake\nChad\nErie\n").await.ok();
        let diff = author.client.ok("diff_dataset", json!({"name": "Lakes"})).await;
        assert_eq!(diff["loss"], r#""Lakes" is followed by 1 project, and would lose "depth"."#);

        let before = author.dataset("Lakes").await;
        let mut change =
            json!({"name": "Lakes", "action": action, "content": diff["draft"]["content"]});
        assert_eq!(author.client.refused("change_dataset", change.clone()).await, "BAD_REQUEST");
        assert_eq!(author.dataset("Lakes").await, before);
        change["allow_loss"] = true.into();
        assert_eq!(author.client.ok("change_dataset", change).await["version"], 3);
    }
}

#[tokio::test]
async fn a_draft_that_was_not_reviewed_is_neither_approved_nor_discarded() {
    for (description, file) in [("Deep", "lake\nChad\n"), ("Unreviewed words", LAKES)] {
        let author = Author::start().await;
        let hold = async |description: &str, file: &str| {
            let params = json!({"name": "Lakes", "draft": true, "description": description, "allow_loss": true});
            author.upload(params, file).await.ok();
            author.dataset("Lakes").await
        };
        let (reviewed, replaced) = (hold("Deep", LAKES).await, hold(description, file).await);
        assert_eq!(replaced["draft"]["listing"]["description"], description);
        for action in ["approve", "discard"] {
            for (content, error) in
                [(&Value::Null, "BAD_REQUEST"), (&reviewed["draft"]["content"], "EDIT_CONFLICT")]
            {
                let change = json!({"name": "Lakes", "action": action, "content": content, "allow_loss": true});
                assert_eq!(author.client.refused("change_dataset", change).await, error);
            }
        }
        assert_eq!(author.dataset("Lakes").await, replaced);
    }
}

#[tokio::test]
async fn a_source_whose_values_turn_to_gaps_is_held() {
    for (rows, outcome) in [
        ("Baikal,NA\nComo,NA\nErie,NA\n", r#"It loses numbers in "depth"."#),
        ("Baikal,1642\nComo,deep\nErie,64\n", r#"It loses numbers in "depth"."#),
        ("Baikal,1642\nComo,NA\nErie,64\n", "updated"),
        ("Baikal,\nComo,\nErie,64\n", r#"It loses numbers in "depth"."#),
        ("NA,1642\nNA,425\nNA,64\n", r#"It loses values in "lake"."#),
        ("Baikal,-1.5\nComo,\nErie,64\n", "updated"),
    ] {
        assert_eq!(checks_of(&[LAKES, &format!("lake,depth\n{rows}")]).await, ["updated", outcome]);
    }
    // A column that was mostly empty may be empty.
    assert_eq!(checks_of(&[&lakes(10, 8), &lakes(10, 10)]).await, ["updated"; 2]);
}

#[tokio::test]
async fn a_source_that_dwindles_is_held_however_small_its_steps() {
    assert_eq!(
        checks_of(&[&lakes(100, 0), &lakes(60, 0)]).await[1],
        "It loses 40 of its 100 rows."
    );
    for (steps, loss) in [
        ([(100, 0), (80, 0), (90, 0), (64, 0)], "36 of its 100 rows"),
        ([(50, 0), (100, 0), (80, 0), (64, 0)], "36 of its 100 rows"),
        ([(100, 0), (101, 15), (102, 30), (103, 45)], r#"numbers in "depth""#),
    ] {
        let files = steps.map(|(rows, gaps)| lakes(rows, gaps));
        let held = format!("Over several checks, it loses {loss}.");
        let outcomes = checks_of(&files.each_ref().map(String::as_str)).await;
        assert_eq!(outcomes, ["updated", "updated", "updated", &held]);
    }
}

#[tokio::test]
async fn an_approval_sets_what_later_pushes_are_compared_with() {
    let author = Author::start().await;
    author.set_source("Lakes", json!({"urls": [], "every": "1d"})).await;
    let push = async |file: &str| {
        author.upload(json!({"name": "Lakes"}), file).await.ok()["outcome"].clone()
    };
    for (rows, outcome) in [(100, "updated"), (80, "updated"), (64, "available")] {
        assert_eq!(push(&lakes(rows, 0)).await, outcome);
    }
    author.change("Lakes", "approve").await;
    assert_eq!(push(&lakes(55, 0)).await, "updated");

    assert_eq!(push(lakes(56, 0).trim_end()).await, "available");
    author.change("Lakes", "approve").await;
    assert_eq!(push(lakes(57, 0).trim_end()).await, "updated");
}

#[tokio::test]
async fn a_reply_that_is_cut_inside_a_number_is_held() {
    let cut = "Its last line has no line break, so it may have been cut short.";
    for (before, after, outcome) in [
        ("a,150\nb,160\n", "a,151\nb,16", cut),
        ("a,150\nb,170\n", "a,151\nb,16", cut),
        ("a,150\nb,160\n", "a,151\nb,16\n", "updated"),
        // This source never ends its last line.
        ("a,150\nb,160", "a,151\nb,16", cut),
        ("a,150\nb,160", "a,151\nb,161", "updated"),
    ] {
        let files = [before, after].map(|rows| format!("lake,depth\n{rows}"));
        assert_eq!(checks_of(&[&files[0], &files[1]]).await, ["updated", outcome], "{after}");
    }
}

#[tokio::test]
async fn a_first_reply_whose_connection_broke_is_held_and_fetched_again() {
    let (author, listener) =
        (Author::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}/", listener.local_addr().unwrap());
    author.set_source("Lakes", json!({"urls": [url], "every": "1h"})).await;
    for (body, expected) in [("depth\n150\n16", "available"), ("depth\n150\n160\n", "updated")] {
        let answer = async {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                assert_ne!(stream.read_line(&mut request).await.unwrap(), 0);
            }
            assert!(!request.contains("if-none-match"), "{request}");
            let reply = format!("HTTP/1.0 200 OK\r\netag: \"1\"\r\n\r\n{body}");
            stream.write_all(reply.as_bytes()).await.unwrap();
        };
        assert_eq!(tokio::join!(author.outcome_after(HOUR), answer).0, expected);
    }
    assert_eq!(author.column("Lakes", "depth").await, json!([150, 160]));
}
