//! Copies of whole projects, and the list of all of them.

use datablock_functions::http::Role;
use datablock_model::limits::Overrides;
use datablock_model::{GridBuilder, Record};
use datablock_store::copy::{IfInUse, ProjectImport, Settings};
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

async fn exported(client: &Client) -> Value {
    let mut file = Vec::new();
    datablock_migrate::project_file::write(&mut file, &client.project().original().await.unwrap())
        .await
        .unwrap();
    let mut file: Value = serde_json::from_slice(&file).unwrap();
    file["channel"].take();
    file
}

fn newcomer(stack: &Stack) -> Client {
    stack.client(&stack.store.new_id().to_string().parse().unwrap())
}

fn from(client: &Client) -> Value {
    json!({"from": client.channel.as_str()})
}

#[tokio::test]
async fn a_remix_follows_the_library_as_its_original_does_and_has_none_of_its_api_keys() {
    let stack = Stack::start().await;
    let (teacher, pupil) = (stack.project().await, newcomer(&stack));
    stack.publish("words", "n\nold\n").await;
    teacher.ok("add_shared_table", json!({"table_name": "words"})).await;
    teacher.key_holder().await;
    pupil.acting_as(Role::Admin).ok("copy_project", from(&teacher)).await;
    assert!(pupil.project().state().await.unwrap().api_keys.is_empty());
    stack.publish("words", "n\nnew\n").await;
    let column = json!({"table_name": "words", "column_name": "n"});
    assert_eq!(pupil.ok("get_column", column).await, json!(["new"]));
    stack.assert_sound().await;
}

#[tokio::test]
async fn a_remix_takes_capacity_only_for_what_is_not_the_librarys() {
    let stack = Stack::start().await;
    let teacher = stack.project().await;
    let units = async || {
        let admin = newcomer(&stack).acting_as(Role::Admin);
        admin.call("copy_project", from(&teacher)).await.cost().write_units
    };
    let csv =
        (0..5_000).fold("n\n".to_owned(), |csv, _| csv + &format!("x{}\n", stack.store.new_id()));
    stack.publish("words", &csv).await;
    teacher.ok("add_shared_table", json!({"table_name": "words"})).await;
    let shared = units().await;
    teacher.ok("import_csv", json!({"table_name": "own", "table_data_csv": csv})).await;
    let own = units().await;
    assert!((1.0..20.0).contains(&shared) && own > 80.0, "{shared} and {own}");
}

#[tokio::test]
async fn only_a_live_project_is_copied_and_only_to_an_empty_one() {
    let stack = Stack::start().await;
    let (original, used, waiting, erased) =
        (stack.project().await, stack.project().await, newcomer(&stack), newcomer(&stack));
    used.ok("set_key_value", json!({"key": "mine", "value": 1})).await;
    waiting.acting_as(Role::Admin).ok("assign_project", json!({})).await;
    erased.acting_as(Role::Admin).ok("erase_project", json!({})).await;
    let new = newcomer(&stack);
    for (source, to, refusal) in [
        (&original, &used, "PROJECT_NOT_EMPTY"),
        (&original, &waiting, "PROJECT_ON_FIREBASE"),
        (&original, &erased, "PROJECT_ERASED"),
        (&waiting, &new, "PROJECT_ON_FIREBASE"),
        (&erased, &new, "PROJECT_NOT_FOUND"),
        (&new, &new, "PROJECT_NOT_FOUND"),
    ] {
        assert_eq!(to.acting_as(Role::Admin).refused("copy_project", from(source)).await, refusal);
    }
    assert_eq!(used.ok("get_key_values", json!({})).await, json!({"mine": 1}));
    assert!(stack.store.projects().state(new.channel.digest()).await.unwrap().is_none());
}

#[tokio::test]
async fn a_write_that_comes_while_a_copy_is_staged_is_kept() {
    let (stack, settings) = (Stack::start().await, Settings::default());
    let pupil = stack.project().await;
    let import = ProjectImport::begin(&stack.store, &pupil.channel, &settings, IfInUse::Refuse)
        .await
        .unwrap();
    pupil.ok("set_key_value", json!({"key": "mine", "value": 1})).await;
    assert!(import.commit(&[("theirs".to_owned(), "2".to_owned())].into()).await.is_err());
    assert_eq!(pupil.ok("get_key_values", json!({})).await, json!({"mine": 1}));
}

#[tokio::test]
async fn big_and_many_tables_are_copied_whole_and_listed_unread() {
    let stack = Stack::start().await;
    let (original, copy) = (stack.project().await, stack.project().await);
    let limits = Overrides { tables: Some(50), rows: Some(30_000), record_bytes: None };
    original.project().set_limits(limits).await.unwrap();
    let mut grid = GridBuilder::default();
    (1..=21_000).for_each(|n| {
        grid.push(2 * n, &Record::from_iter([("text", format!("\"x{}\"", stack.store.new_id()))]))
    });
    let grid = grid.finish();
    original.project().table("big").import(&grid).await.unwrap();
    original.ok("delete_record", json!({"table_name": "big", "record_id": 42_000})).await;

    let store = stack.store.another_instance().for_request(std::time::Duration::from_secs(600));
    let listed = store.fleet(|state| state.channel == original.channel).await.unwrap();
    assert_eq!(listed[0].rows, 20_999);
    // Row groups count each cell with its column's name, and the overlay has one tombstone.
    let cells = grid.text_bytes() - 21_000 * "\n".len() + 21_000 * r#","text":"#.len();
    assert!(listed[0].bytes.abs_diff(cells as u64) < 1_000, "{} for {cells}", listed[0].bytes);
    assert!(store.cost().read_units < 25.0, "{:?}", store.cost());

    for n in 0..40 {
        let name = n.to_string().repeat(200);
        original.ok("create_record", json!({"table_name": name, "record_json": {"n": n}})).await;
    }
    copy.ok("create_record", json!({"table_name": "old", "record_json": {}})).await;
    let whole = original.project().original().await.unwrap();
    whole.copy_to(&stack.store, &copy.channel, IfInUse::Replace).await.unwrap();
    assert_eq!(exported(&copy).await, exported(&original).await);
    assert_eq!(exported(&copy).await["next_ids"]["big"], 42_001);
    stack.assert_sound().await;
}
