use std::collections::HashMap;

use aws_sdk_sns::config::{BehaviorVersion, Credentials, Region};
use datablock_functions::events::notices;
use datablock_functions::events::notices::Topic;
use datablock_model::time::{DAY, HOUR};

use super::site::{Page, Site};
use super::*;

const ARN: &str = "arn:aws:sns:us-east-1:000000000000:operators";
const PUBLISHED: &str =
    "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>";

/// The real SDK, in front of a server that plays SNS.
struct Operators {
    sns: Site,
    topic: Topic,
}

impl Operators {
    async fn start() -> Self {
        let sns = Site::start().await;
        sns.serve("/", Page::new(200, PUBLISHED));
        let config = aws_sdk_sns::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(sns.url(""))
            .region(Region::from_static("us-east-1"))
            .credentials_provider(Credentials::new("test", "test", None, None, "test"));
        let client = aws_sdk_sns::Client::from_conf(config.build());
        Self { sns, topic: Topic { client, arn: ARN.to_owned() } }
    }

    /// What they read about datasets from a run after some time.
    async fn news_after(&self, author: &Author, wait: u64) -> Vec<String> {
        author.run_after(wait).await;
        notices::send(&author.stack.store, &self.topic).await.unwrap();
        let mut visits = self.sns.visits();
        let Some(visit) = visits.pop() else { return Vec::new() };
        let form: HashMap<String, String> = serde_urlencoded::from_str(&visit.body).unwrap();
        assert_eq!((&*form["Action"], &*form["TopicArn"], visits.len()), ("Publish", ARN, 0));
        let lines = form["Message"].lines().take_while(|line| !line.is_empty());
        lines.map(|line| line.split(" Its rows date").next().unwrap().to_owned()).collect()
    }
}

#[tokio::test]
async fn operators_hear_of_each_trouble_once_and_then_daily() {
    let (author, site, operators) =
        (Author::start().await, Site::start().await, Operators::start().await);
    let news = async |wait| operators.news_after(&author, wait).await;
    site.serve("/", Page::tagged(LAKES));
    author.set_source("Lakes", json!({"urls": [site.url("/")], "every": "6h"})).await;
    assert_eq!(news(0).await, [""; 0]);

    site.serve("/", Page::new(403, ""));
    let failed =
        |checks| format!(r#""Lakes" failed its last {checks}. The source answered 403 Forbidden."#);
    let overdue = r#""Lakes" is overdue."#.to_owned();
    assert_eq!(news(6 * HOUR).await, [failed("check")]);
    assert_eq!(news(HOUR).await, [""; 0]);
    assert_eq!(news(3 * HOUR).await, [failed("3 checks"), overdue.clone()]);
    assert_eq!(news(23 * HOUR).await, [""; 0]);
    assert_eq!(news(2 * HOUR).await, [failed("5 checks"), overdue]);

    site.serve("/", Page::tagged("lake,depth\nComo,425\n"));
    let waiting = r#""Lakes" has a draft that waits for review. It loses 2 of its 3 rows."#;
    assert_eq!(news(6 * HOUR).await, [waiting]);
    author.change("Lakes", "approve").await;
    assert_eq!(news(0).await, [""; 0]);

    site.serve("/", Page::new(403, ""));
    assert_eq!(news(6 * HOUR).await, [failed("check")]);
}

#[tokio::test]
async fn a_job_that_stops_and_a_source_that_freezes_are_overdue() {
    let (author, site, operators) =
        (Author::start().await, Site::start().await, Operators::start().await);
    site.serve("/", Page::tagged(LAKES));
    author
        .set_source("Charts", json!({"urls": [site.url("/")], "every": "1d", "stale_after": "3d"}))
        .await;
    author.set_source("Weather", json!({"urls": [], "every": "2d"})).await;
    for wait in [0, DAY, DAY] {
        assert_eq!(operators.news_after(&author, wait).await, [""; 0]);
    }
    assert_eq!(
        operators.news_after(&author, DAY + HOUR).await,
        [r#""Charts" is overdue."#, r#""Weather" is overdue, and has no rows yet."#]
    );
}

#[tokio::test]
async fn a_notice_that_was_not_delivered_is_sent_again() {
    let (author, operators) = (Author::start().await, Operators::start().await);
    author.upload(json!({"name": "Lakes", "draft": true}), LAKES).await.ok();
    operators.sns.serve("/", Page::new(403, ""));
    notices::send(&author.stack.store, &operators.topic).await.unwrap_err();
    operators.sns.visits();
    operators.sns.serve("/", Page::new(200, PUBLISHED));
    assert_eq!(operators.news_after(&author, 0).await.len(), 1);
}
