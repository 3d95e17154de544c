//! Bringing records back, and undoing column actions under a running app.

use datablock_functions::http::Role;
use datablock_model::time::{DAY, MINUTE, Millis};
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

/// The table `t` of one project, which a visitor writes to and its owner manages.
struct Survey(Client);

impl Survey {
    async fn of(csv: &str) -> Self {
        let survey = Self(Stack::start().await.project().await);
        survey.owner("import_csv", json!({"table_data_csv": csv})).await;
        survey
    }

    async fn owner(&self, route: &str, mut params: Value) -> Value {
        params["table_name"] = "t".into();
        self.0.ok(route, params).await
    }

    async fn visitor(&self, route: &str, id: u64, record: Value) -> Value {
        let params = json!({"table_name": "t", "record_id": id, "record_json": record});
        self.0.anonymous().ok(route, params).await
    }

    async fn create(&self, record: Value) -> Value {
        self.visitor("create_record", 0, record).await
    }

    async fn update(&self, id: u64, record: Value) {
        self.visitor("update_record", id, record).await;
    }

    async fn delete(&self, id: u64) {
        self.visitor("delete_record", id, json!({})).await;
    }

    async fn rename(&self, old: &str, new: &str) {
        self.owner("rename_column", json!({"old_column_name": old, "new_column_name": new})).await;
    }

    async fn restore(&self, since: Millis) -> Value {
        self.owner("restore_records", json!({"since": since})).await["restored"].take()
    }

    async fn point(&self, action: &str) -> Value {
        let points = self.0.ok("get_undo_points", json!({})).await;
        let newest = points.as_array().unwrap().iter().find(|point| point["action"] == action);
        json!({"id": newest.unwrap()["id"]})
    }

    async fn undo(&self, action: &str) {
        self.0.ok("undo", self.point(action).await).await;
    }

    async fn csv(&self) -> String {
        self.0.cold().call("export_csv", json!({"table_name": "t"})).await.text()
    }

    /// Lets time pass, and gives the time.
    fn wait(&self, time: Millis) -> Millis {
        self.0.stack.clock.advance(time);
        self.0.stack.store.now()
    }
}

#[tokio::test]
async fn a_survey_that_a_visitor_deleted_comes_back_and_that_can_be_undone() {
    let survey = Survey::of(&format!("answer\n{}", "imported\n".repeat(50))).await;
    for n in 0..50 {
        survey.create(json!({"answer": n})).await;
    }
    let before = survey.csv().await;
    for id in 1..=100 {
        survey.delete(id).await;
    }
    survey.create(json!({"answer": "late"})).await;

    let runs = survey.owner("get_record_history", json!({})).await;
    let oldest = runs.as_array().unwrap().last().unwrap();
    let deleted = runs.as_array().unwrap().iter().map(|run| run["deleted"].as_u64().unwrap());
    assert_eq!((deleted.sum::<u64>(), &oldest["updated"]), (100, &json!(0)));
    let since = oldest["from"].as_u64().unwrap();
    assert_eq!(survey.restore(since).await, 100);
    assert_eq!(survey.csv().await, format!("{before}101,late\n"));
    assert_eq!(survey.restore(since).await, 0);

    assert_eq!(survey.create(json!({"answer": "later"})).await["id"], 102);
    survey.undo("restore_records").await;
    assert_eq!(survey.csv().await, "id,answer\n101,late\n102,later\n");
    survey.0.stack.assert_sound().await;
}

#[tokio::test]
async fn a_record_is_as_it_was_before_its_first_write_in_the_span() {
    let survey = Survey::of("a\n1\n1\n1\n").await;
    survey.update(1, json!({"a": 2})).await;
    let since = survey.wait(2 * MINUTE);
    survey.update(1, json!({"a": 3})).await;
    survey.update(1, json!({"a": 4})).await;
    survey.delete(2).await;
    let until = survey.wait(2 * MINUTE);
    survey.wait(MINUTE);
    survey.update(3, json!({"a": 5})).await;

    let counts = async |params| {
        let runs = survey.owner("get_record_history", params).await;
        Value::from_iter(
            runs.as_array().unwrap().iter().map(|it| json!([it["updated"], it["deleted"]])),
        )
    };
    assert_eq!(counts(json!({})).await, json!([[1, 0], [2, 1], [1, 0]]));
    assert_eq!(counts(json!({"before": since})).await, json!([[1, 0]]));

    survey.owner("restore_records", json!({"record_id": 1})).await;
    assert_eq!(survey.csv().await, "id,a\n1,3\n3,5\n");
    survey.owner("restore_records", json!({"since": since, "until": until})).await;
    assert_eq!(survey.csv().await, "id,a\n1,2\n2,1\n3,5\n");
    assert_eq!(survey.restore(u64::MAX).await, 0);
    for since in [None, Some(since / 1_000)] {
        let params = json!({"table_name": "t", "since": since});
        assert_eq!(survey.0.refused("restore_records", params).await, "BAD_REQUEST");
    }
}

#[tokio::test]
async fn history_lasts_seven_days_through_column_actions_and_sweeps() {
    let survey = Survey::of("a,b\n1,x\n2,y\n3,z\n").await;
    survey.delete(1).await;
    survey.wait(DAY);
    survey.delete(2).await;
    survey.rename("a", "c").await;
    survey.owner("delete_column", json!({"column_name": "b"})).await;
    survey.0.ok("import_nested", json!({"tables": {"t": [{"c": 4}]}})).await;
    survey.wait(6 * DAY);
    survey.0.stack.store.sweep().await.unwrap();
    assert_eq!(survey.restore(0).await, 1);
    assert_eq!(survey.csv().await, "id,c\n2,2\n3,3\n4,4\n");
}

#[tokio::test]
async fn history_never_reaches_a_table_whose_ids_mean_other_records() {
    let survey = Survey::of("a\n1\n").await;
    survey.delete(1).await;
    survey.owner("import_csv", json!({"table_data_csv": "a\nother\n"})).await;
    assert_eq!(survey.restore(0).await, 0);
    survey.undo("import_csv").await;
    assert_eq!(survey.restore(0).await, 1);
    assert_eq!(survey.csv().await, "id,a\n1,1\n");
}

#[tokio::test]
async fn erasing_covers_the_history() {
    let survey = Survey::of("a\n1\n").await;
    survey.update(1, json!({"a": 2})).await;
    survey.rename("a", "b").await;
    survey.undo("rename_column").await;
    survey.delete(1).await;
    survey.0.acting_as(Role::Admin).ok("erase_project", json!({})).await;
    let store = &survey.0.stack.store;
    assert_eq!(store.sweep().await.unwrap().erased, 1);
    assert_eq!(store.audit().stats().await.unwrap().total.items, 1);
}

#[tokio::test]
async fn undoing_a_rename_keeps_the_answers_since_under_either_name() {
    let survey = Survey::of("age,pet\n1,cat\n2,dog\n3,eel\n").await;
    survey.rename("age", "years").await;
    let mut expected = "id,age,pet\n1,1,cat\n2,20,dog\n".to_owned();
    for id in 4..34 {
        survey.create(json!({if id % 2 == 0 { "age" } else { "years" }: id})).await;
        expected += &format!("{id},{id},\n");
    }
    // An app that reads a record, and sets the cell that it knows.
    survey.update(2, json!({"years": 2, "pet": "dog", "age": 20})).await;
    survey.delete(3).await;
    let renamed = survey.csv().await;
    survey.undo("rename_column").await;
    assert_eq!(survey.csv().await, expected);

    survey.create(json!({"pet": "fox"})).await;
    survey.undo("undo").await;
    let header = |csv: &str| csv.lines().next().unwrap().to_owned();
    assert_eq!(header(&renamed), "id,years,pet,age");
    assert_eq!(survey.csv().await, renamed + "34,,fox,\n");
    survey.0.stack.assert_sound().await;
}

#[tokio::test]
async fn a_record_with_a_new_cell_under_both_names_keeps_both() {
    let survey = Survey::of("a\n1\n").await;
    survey.rename("a", "b").await;
    survey.create(json!({"a": 2, "b": 3})).await;
    survey.undo("rename_column").await;
    assert_eq!(survey.csv().await, "id,a,b\n1,1,\n2,2,3\n");
}

#[tokio::test]
async fn undoing_a_conversion_or_a_deletion_keeps_later_edits() {
    let survey = Survey::of("zip,pet\n007,cat\n008,dog\n009,eel\n").await;
    survey.owner("coerce_column", json!({"column_name": "zip", "column_type": "number"})).await;
    survey.update(1, json!({"zip": 7, "pet": "lion"})).await;
    survey.update(2, json!({"zip": 80, "pet": "dog"})).await;
    survey.undo("coerce_column").await;
    assert_eq!(survey.csv().await, "id,zip,pet\n1,007,lion\n2,80,dog\n3,009,eel\n");

    let since = survey.wait(MINUTE);
    survey.owner("delete_column", json!({"column_name": "zip"})).await;
    survey.create(json!({"pet": "fox"})).await;
    survey.delete(3).await;
    survey.undo("delete_column").await;
    assert_eq!(survey.csv().await, "id,zip,pet\n1,007,lion\n2,80,dog\n4,,fox\n");
    assert_eq!(survey.restore(since).await, 1);
    assert!(survey.csv().await.contains("3,009,eel"));
}

#[tokio::test]
async fn an_undo_follows_later_renames_and_joins_no_unrelated_columns() {
    let survey = Survey::of("a,x\n1,2\n").await;
    survey.rename("a", "b").await;
    let first = survey.point("rename_column").await;
    survey.rename("b", "c").await;
    survey.rename("x", "a").await;
    survey.0.ok("undo", first).await;
    assert_eq!(survey.csv().await, "id,a_2,a\n1,1,2\n");

    survey.owner("delete_column", json!({"column_name": "a"})).await;
    survey.rename("a_2", "a").await;
    survey.undo("delete_column").await;
    assert_eq!(survey.csv().await, "id,a,a_2\n1,1,2\n");
}

#[tokio::test]
async fn a_library_table_follows_again_unless_it_has_been_written_to() {
    let survey = Survey(Stack::start().await.project().await);
    survey.0.stack.publish("t", "a\n1\n").await;
    survey.owner("add_shared_table", json!({})).await;
    for (answer, expected) in [(None, "id,a\n1,2\n"), (Some(9), "id,a\n1,2\n2,9\n")] {
        survey.rename("a", "b").await;
        if let Some(answer) = answer {
            survey.create(json!({"b": answer})).await;
        }
        survey.0.stack.publish("t", if answer.is_none() { "a\n2\n" } else { "a\n3\n" }).await;
        survey.undo("rename_column").await;
        assert_eq!(survey.csv().await, expected);
    }
}
