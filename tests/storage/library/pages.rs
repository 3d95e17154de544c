//! Sources whose rows are behind a redirect, or on several pages.

use std::time::Duration;

use datablock_model::limits::MAX_DOWNLOAD_BYTES;
use datablock_model::time::DAY;
use tokio::sync::Notify;

use super::guard::{KEY, author_with_a_key};
use super::site::{Page, Site};
use super::*;

fn linked(n: u64, next: &str) -> Page {
    let links = format!(r#"</1?a=1,2>; rel="first", <{next}>; title="on"; rel="next last""#);
    Page::tagged(&format!("n\n{n}\n")).with("link", links)
}

fn json_page(n: u64, mut rest: Value) -> Page {
    rest["rows"] = json!([{"n": n}]);
    Page::tagged(&rest.to_string())
}

/// An author whose dataset "N" has a source at `/1`, with some more settings.
async fn paged(mut source: Value) -> (Author, Site) {
    let (author, site) = (Author::start().await, Site::start().await);
    (source["urls"], source["every"]) = (json!([site.url("/1")]), json!("1d"));
    author.set_source("N", source).await;
    (author, site)
}

#[tokio::test]
async fn every_page_by_link_is_read_at_every_check() {
    let (author, site) = paged(json!({})).await;
    site.serve("/1", linked(1, "2"));
    site.serve("/2", linked(2, &site.url("/3")));
    for (last, outcome, cells) in [
        ("n\n3\n", "updated", json!([1, 2, 3])),
        ("n\n3\n", "unchanged", json!([1, 2, 3])),
        ("n\n4\n", "updated", json!([1, 2, 4])),
        ("n\n", "updated", json!([1, 2])),
    ] {
        site.serve("/3", Page::tagged(last));
        assert_eq!(author.outcome_after(DAY).await, outcome);
        assert_eq!(author.column("N", "n").await, cells);
    }
}

#[tokio::test]
async fn json_names_its_next_page_in_many_ways() {
    let spellings: [fn(&str) -> Value; 5] = [
        |to| json!({"next": to}),
        |to| json!({"@odata.nextLink": to}),
        |to| json!({"info": {"next": to}, "has_more": true}),
        |to| json!({"_links": {"next": {"href": to}}}),
        |to| json!({"links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": to}]}),
    ];
    for spelling in spellings {
        let (author, site) = paged(json!({"rows": "rows"})).await;
        site.serve("/1", json_page(1, spelling("/2")));
        site.serve("/2", json_page(2, spelling(&site.url("/3"))));
        site.serve("/3", json_page(3, json!({"next": null})));
        assert_eq!(author.outcome_after(0).await, "updated");
        assert_eq!(author.column("N", "n").await, json!([1, 2, 3]), "{}", spelling("/2"));
    }
}

#[tokio::test]
async fn more_pages_at_no_address_fail_the_check() {
    let (author, site) = paged(json!({"rows": "rows"})).await;
    for (rest, outcome) in [
        (json!({"next": 2}), r#"failed: The reply's "next" says that there are more pages"#),
        (json!({"meta": {"next_cursor": "abc"}}), r#"failed: The reply's "next_cursor""#),
        (json!({"has_more": true}), r#"failed: The reply's "has_more""#),
        (json!({"has_more": false, "next_cursor": "abc"}), "updated"),
    ] {
        site.serve("/1", json_page(1, rest));
        let found = author.outcome_after(DAY).await;
        assert!(found.starts_with(outcome), "{found}");
    }
}

#[tokio::test]
async fn no_page_is_read_past_the_limit_or_twice() {
    let (author, site) = paged(json!({"limit": 2})).await;
    site.serve("/1", linked(1, "/2"));
    site.serve("/2", linked(2, "/3?spelt=otherwise"));
    site.serve("/3", Page::tagged("n\n3\n"));
    assert_eq!(author.outcome_after(0).await, "updated");
    assert_eq!(site.statuses(), [200, 200]);

    let urls = ["/1", "/2", "/3"].map(|path| site.url(path));
    author.set_source("N", json!({"urls": urls, "every": "1d"})).await;
    assert_eq!(author.outcome_after(0).await, "updated");
    assert_eq!(author.column("N", "n").await, json!([1, 2, 3]));
}

#[tokio::test]
async fn later_pages_have_the_guard_and_the_limits_of_the_first() {
    let (mut author, site) = paged(json!({})).await;
    site.serve("/1", linked(1, "/2"));
    for n in 3..=500 {
        site.serve(&format!("/{n}"), linked(n, &(n + 1).to_string()));
    }
    let inside = format!("https://inside.test:{}/", site.port);
    for (second, error) in [
        (Page::new(500, ""), "Page 2: The source answered 500"),
        (linked(2, &inside), "Page 3: A source must be at a public address"),
        (linked(2, &inside.replace("https", "http")), "Page 3: A source must use HTTPS"),
        (linked(2, "/1"), "The source's pages lead in a circle"),
        (linked(2, "/3"), "An address may have 500 pages"),
        // It would fit if it were alone.
        (Page::new(200, vec![b'a'; MAX_DOWNLOAD_BYTES]), "Page 2: A source may send"),
    ] {
        site.serve("/2", second);
        let found = author.outcome_after(DAY).await;
        assert!(found.starts_with(&format!("failed: {error}")), "{found}");
    }
    site.serve("/2", Page::tagged("n\n2\n").behind(&Arc::new(Notify::new())));
    author.fetcher.timeout = Duration::from_millis(50);
    assert_eq!(author.outcome_after(DAY).await, "failed: The source took more than 50ms.");
    assert_eq!(author.dataset("N").await["version"], Value::Null);
}

#[tokio::test]
async fn a_key_goes_to_every_page_of_its_origin_and_to_no_other() {
    let (author, site, other) =
        (author_with_a_key().await, Site::start().await, Site::start().await);
    let urls = [site.url("/1?key={secret}")];
    let source =
        json!({"urls": urls, "every": "1d", "secret": "weather", "secret_header": "X-Key"});
    author.set_source("N", source).await;
    site.serve("/1", linked(1, "/2"));
    site.serve("/2", linked(2, &other.url("/3")));
    other.serve("/3", Page::tagged("n\n3\n"));
    assert_eq!(author.outcome_after(0).await, "updated");
    let (home, away) = (site.visits().remove(1), other.visits().remove(0));
    assert_eq!(home.uri, "/2?key=s3cret%2Bkey%2F0123");
    assert_eq!(home.headers["x-key"], KEY);
    assert!(!format!("{away:?}").contains("s3cret"), "{away:?}");

    let leak = other.url("/3?key=s3cret%2Bkey%2F0123");
    for page in [linked(2, &leak), Page::redirect(&leak)] {
        site.serve("/2", page);
        let found = author.outcome_after(DAY).await;
        assert!(found.contains("leads to another origin, with the API key"), "{found}");
        assert!(other.visits().is_empty());
    }
}

#[tokio::test]
async fn a_validator_holds_only_for_the_file_that_gave_it() {
    for (header, value) in [("etag", "\"1\""), ("last-modified", "Wed, 21 Oct 2026 07:28:00 GMT")] {
        let (author, site) = paged(json!({})).await;
        site.serve("/old", Page::new(200, "n\n1\n").with(header, value));
        site.serve("/new", Page::new(200, "n\n2\n").with(header, value));
        for (file, outcome, status) in
            [("/old", "updated", 200), ("/old", "unchanged", 304), ("/new", "updated", 200)]
        {
            site.serve("/1", Page::redirect(file));
            assert_eq!(author.outcome_after(DAY).await, outcome);
            assert_eq!(site.statuses(), [302, status]);
        }
    }
}
