//! GraphQL that writes.

use serde_json::json;

use super::graphql::{ask, library};

#[tokio::test]
async fn a_nested_create_links_its_parents_and_children() {
    let owner = library().await;
    let create = r#"mutation { create_authors(record: {name: "Emmy", books: [
        {title: "Rings", publisher: {name: "Springer"}, comments: [{text: "Hard"}]}
    ]}) { id name books { title publisher { id name } comments { text } } } }"#;
    let book = json!({"title": "Rings", "publisher": {"id": 2, "name": "Springer"}, "comments": [{"text": "Hard"}]});
    assert_eq!(
        ask(&owner, create).await["create_authors"],
        json!({"id": 3, "name": "Emmy", "books": [book]})
    );
    owner.stack.assert_sound().await;
}

#[tokio::test]
async fn an_update_changes_only_the_cells_that_it_names() {
    let owner = library().await;
    let change = r#"mutation {
        update_books(id: 1, set: {title: "Sketch"}, add: {pages: 4}) { title pages publisher { name } }
        delete_books(id: 2) { id title }
    }"#;
    let expected = json!({
        "update_books": {"title": "Sketch", "pages": 70, "publisher": {"name": "Taylor"}},
        "delete_books": {"id": 2, "title": "Letters"},
    });
    assert_eq!(ask(&owner, change).await, expected);
    assert_eq!(ask(&owner, "{ books { total } }").await["books"]["total"], 2);
}

#[tokio::test]
async fn an_operation_is_applied_whole_or_not_at_all() {
    let owner = library().await;
    let both = "mutation { a: delete_books(id: 1) { id } b: delete_books(id: 9) { id } }";
    let reply = owner.ok("graphql", json!({"query": both})).await;
    assert_eq!(reply["errors"][0]["extensions"]["code"], "RECORD_NOT_FOUND");

    owner
        .ok("set_access", json!({"graphql": "anyone", "tables": {"publishers": {"read": "owner"}}}))
        .await;
    let peek = "mutation { update_books(id: 1, add: {pages: 1}) { publisher { name } } }";
    assert_eq!(owner.anonymous().call("graphql", json!({"query": peek})).await.status, 401);
    assert_eq!(ask(&owner, "{ books_by_id(id: 1) { pages } }").await["books_by_id"]["pages"], 66);
}
