use datablock_functions::http::Role;
use datablock_library::Library;

use super::*;

async fn listing(author: &Author) -> Value {
    author.client.ok("list_datasets", json!({})).await
}

#[tokio::test]
async fn a_publish_can_describe_its_dataset_and_move_it() {
    let author = Author::start().await;
    let link = "https://example.org/lakes";
    let params =
        json!({"name": "Lakes", "description": "Deep", "doc_url": link, "category": "Water"});
    author.upload(params, LAKES).await.ok();
    author.upload(json!({"name": "Seas", "category": "Water"}), "sea\nAral\n").await.ok();
    let moved = author.upload(json!({"name": "Lakes", "category": "Maps"}), LAKES).await.ok();
    assert_eq!(json!([moved["outcome"], moved["version"]]), json!(["unchanged", 1]));
    assert_eq!(
        listing(&author).await["manifest"],
        json!({
            "categories": [
                {"name": "Water", "published": true, "datasets": ["Seas"]},
                {"name": "Maps", "published": true, "datasets": ["Lakes"]},
            ],
            "tables": [
                {"name": "Lakes", "published": true, "description": "Deep", "docUrl": link},
                {"name": "Seas", "published": true},
            ],
        })
    );
}

#[tokio::test]
async fn a_description_leaves_the_rest_of_any_manifest_alone() {
    let author = Author::start().await;
    let mut manifest = json!({
        "categories": [7, "Water", [], {"name": "Water", "published": false}, {"datasets": 1}],
        "tables": [null, ["Lakes"], {"name": "Lakes", "published": false, "own": 1}],
        "extra": true,
    });
    Library::of(&author.stack.store).manifest().set(&manifest).await.unwrap();
    author
        .upload(json!({"name": "Lakes", "description": "Deep", "category": "Water"}), LAKES)
        .await
        .ok();
    manifest["categories"][3]["datasets"] = json!(["Lakes"]);
    manifest["tables"][2]["description"] = "Deep".into();
    assert_eq!(author.stack.project().await.ok("get_library_manifest", json!({})).await, manifest);
}

#[tokio::test]
async fn rows_and_description_are_published_together_or_not_at_all() {
    let author = Author::start().await;
    let refusal =
        author.upload(json!({"name": "Lakes", "doc_url": "javascript:void(0)"}), LAKES).await;
    assert_eq!(refusal.error_type(), "MANIFEST_INVALID");
    let padding = "x".repeat(datablock_model::limits::MAX_MANIFEST_BYTES - 50);
    Library::of(&author.stack.store)
        .manifest()
        .set(&json!({"categories": [], "tables": [padding]}))
        .await
        .unwrap();
    let refusal = author.upload(json!({"name": "Lakes", "description": "Deep"}), LAKES).await;
    assert_eq!(refusal.error_type(), "MANIFEST_INVALID");
    assert_eq!(listing(&author).await["datasets"], json!([]));
}

#[tokio::test]
async fn authors_who_publish_at_once_keep_every_entry() {
    let author = Author::start().await;
    let publish = |name| author.upload(json!({"name": name, "category": "Water"}), LAKES);
    for answer in futures::future::join_all(["a", "b", "c", "d"].map(publish)).await {
        answer.ok();
    }
    let manifest = &listing(&author).await["manifest"];
    let count = |list: &Value| list.as_array().unwrap().len();
    assert_eq!((count(&manifest["tables"]), count(&manifest["categories"][0]["datasets"])), (4, 4));
}

#[tokio::test]
async fn an_edit_from_an_outdated_manifest_is_refused() {
    let author = Author::start().await;
    let edit = |name: &str, revision: &Value| json!({"manifest": {"categories": [], "tables": [{"name": name}]}, "revision": revision});
    let empty = &listing(&author).await["manifest_revision"];
    let saved = author.client.ok("edit_manifest", edit("first", empty)).await;
    assert_eq!(author.client.ok("edit_manifest", edit("first", empty)).await, saved);
    assert_eq!(author.client.call("edit_manifest", edit("second", empty)).await.status, 409);
    let saved = author.client.ok("edit_manifest", edit("second", &saved["revision"])).await;

    author.upload(json!({"name": "Lakes", "description": "Deep"}), LAKES).await.ok();
    assert_eq!(
        author.client.call("edit_manifest", edit("third", &saved["revision"])).await.status,
        409
    );
    let read = listing(&author).await;
    assert_eq!(each(&read["manifest"]["tables"], "name"), json!(["second", "Lakes"]));

    let blind = json!({"library_manifest": {"categories": [], "tables": [1]}});
    author.stack.project().await.acting_as(Role::Librarian).ok("set_library_manifest", blind).await;
    assert_eq!(
        author.client.call("edit_manifest", edit("third", &read["manifest_revision"])).await.status,
        409
    );
}

#[tokio::test]
async fn names_that_are_no_datasets_are_reported() {
    let author = Author::start().await;
    author.stack.publish("Lakes", LAKES).await;
    let manifest = json!({
        "categories": [{"name": "Water", "datasets": ["Lakes", "Seas"]}],
        "tables": [{"name": "Lakes"}, {"name": "lakes"}],
    });
    let revision = &listing(&author).await["manifest_revision"];
    let saved = author
        .client
        .ok("edit_manifest", json!({"manifest": manifest, "revision": revision}))
        .await;
    assert_eq!(saved["missing"], json!(["Seas", "lakes"]));
    assert_eq!(listing(&author).await["missing"], saved["missing"]);
}
