//! Charts that compare groups.

use super::*;

async fn pets() -> Client {
    let client = Stack::start().await.project().await;
    let csv =
        "kind,sex,mass,age\ncat,f,3,1\ncat,m,4,2\ncat,m,8,3\ndog,f,10,1\ndog,f,30,2\ndog,,NA,3\n";
    import(&client, csv).await;
    client
}

#[tokio::test]
async fn each_kind_gives_the_figures_of_each_group() {
    let client = pets().await;
    let of_mass = |kind: &str, measure: &str| json!({"kind": kind, "x": "kind", "y": "mass", "measure": measure});
    for (params, expected) in [
        (of_mass("bar", "sum"), "cat 15; dog 40"),
        (of_mass("bar", "mean"), "cat 5; dog 20"),
        (of_mass("bar", "median"), "cat 4; dog 20"),
        (of_mass("box", "count"), "cat 3 3 3.5 4 6 8; dog 2 10 15 20 25 30"),
        (json!({"kind": "box", "x": "mass"}), " 5 3 4 8 10 30"),
        (json!({"kind": "bar", "x": "kind", "series": "sex"}), "cat 1 2 ; dog 2  1"),
        (
            json!({"kind": "histogram", "x": "mass", "bucket_size": 20, "series": "kind"}),
            "0 20 3 1; 20 40 0 1",
        ),
        (
            json!({"kind": "line", "x": "age", "y": "mass", "series": "kind"}),
            "cat 1 3; cat 2 4; cat 3 8; dog 1 10; dog 2 30",
        ),
        (
            json!({"kind": "cross_tab", "x": "kind", "y": "sex", "totals": true, "percent": "row", "where": [["age", "<", 3]]}),
            "f 1 (33%) 2 (67%) 3 (100%); m 1 (100%) 0 (0%) 1 (100%); Total 2 (50%) 2 (50%) 4 (100%)",
        ),
    ] {
        assert_eq!(figures(&chart(&client, params.clone()).await), expected, "{params}");
    }
    for wrong in [
        json!({"kind": "bar", "x": "kind", "measure": "mean"}),
        json!({"kind": "bar", "x": "kind", "y": "sex", "measure": "mean"}),
        json!({"kind": "cross_tab", "x": "kind", "y": "sex", "series": "age"}),
        of_mass("line", "sum"),
    ] {
        assert_eq!(client.refused("draw_chart", on_t(wrong)).await, "BAD_REQUEST");
    }
}

#[tokio::test]
async fn a_chart_says_what_it_averaged_merged_or_fitted() {
    let client = pets().await;
    let trends =
        ["Trend for cat: y = 2.5x + 0 (r² = 0.89).", "Trend for dog: y = 20x − 10 (r² = 1.00)."];
    for (params, notes) in [
        (
            json!({"kind": "line", "x": "age", "y": "mass"}),
            json!(["Rows with the same age are averaged."]),
        ),
        (json!({"kind": "line", "x": "age", "y": "mass", "series": "kind"}), json!([])),
        (
            json!({"kind": "scatter", "x": "age", "y": "mass", "series": "kind", "trend": true}),
            json!(trends),
        ),
        (
            json!({"kind": "scatter", "x": "age", "y": "age"}),
            json!(["Rows in the same place share a larger dot. The largest stands for 2."]),
        ),
        (
            json!({"kind": "scatter", "x": "kind", "y": "mass"}),
            json!(["Dots are spread across each strip, so that all show."]),
        ),
    ] {
        assert_eq!(chart(&client, params.clone()).await["notes"], notes, "{params}");
    }
}

#[tokio::test]
async fn days_and_months_are_in_the_calendars_order() {
    for (cells, expected) in [
        (["Friday", "Wed", "monday", "never", "Thurs."], "monday; Wed; Thurs.; Friday; never"),
        (["Oct", "April", "Sept", "May", "Jan"], "Jan; April; May; Sept; Oct"),
        (["May", "April", "Zoe", "Ada", "Bo"], "Ada; April; Bo; May; Zoe"),
    ] {
        let client = project_with_column(cells).await;
        let drawn = chart(&client, json!({"kind": "bar", "x": "v"})).await;
        assert_eq!(figures(&drawn).replace(" 1", ""), expected);
    }
}

#[tokio::test]
async fn a_students_words_replace_the_usual_ones_and_stay_text() {
    let words = json!({"kind": "bar", "x": "kind", "title": "<Pets> & us", "x_title": "Animal", "y_title": "How many"});
    let drawn = chart(&pets().await, words).await;
    let svg = drawn["svg"].as_str().unwrap();
    assert!(
        ["&lt;Pets&gt; &amp; us", "Animal", "How many"].iter().all(|it| svg.contains(it))
            && !svg.contains("Count"),
        "{svg}"
    );
}
