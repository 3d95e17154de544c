//! Push, while stream records come late and twice, sockets drop, and the database misbehaves.
//!
//! No subscriber here polls: each reads only when it starts, and when a message tells it to.

mod gateway;

use std::sync::Arc;
use std::time::Duration;

use datablock_functions::events::push;
use datablock_model::time::{MINUTE, Millis, SECOND};
use futures::future::join_all;
use gateway::SocketGateway;
use serde_json::{Value, json};

use crate::mirror::Mirror;
use crate::model::Workload;
use crate::simulation::{Instance, Simulation, Weather, pause, simulate};

const WRITERS: usize = 3;
const WRITES: usize = 14;
const DROPS: usize = 6;
const END: Millis = 4 * MINUTE;
/// A dataset's new version is no write to the project, and these others write nothing.
const LEFT_OUT: [&str; 6] = [
    "publish_dataset",
    "change_dataset",
    "undo",
    "get_undo_points",
    "export_csv",
    "project_has_data",
];

enum Replica {
    Table(Mirror),
    Key(String, Value),
}

/// What a page does: it subscribes from where it is, and connects again whenever it is cut off.
async fn subscribe(gateway: &Arc<SocketGateway>, page: &Instance, copy: &mut Replica) {
    let credentials = json!({"authorization": page.visitor.token});
    if let Replica::Table(mirror) = copy {
        mirror.poll(page).await.unwrap();
    }
    loop {
        pause(200).await;
        let Some((id, mut inbox)) = gateway.connect().await else { continue };
        gateway.receive(&id, json!({"type": "connection_init", "payload": credentials})).await;
        while let Some(message) = inbox.recv().await {
            match (message["type"].as_str(), &mut *copy) {
                (Some("connection_ack"), copy) => {
                    let topic = match copy {
                        Replica::Table(mirror) => mirror.params.clone(),
                        Replica::Key(key, _) => json!({"key": key}),
                    };
                    gateway
                        .receive(&id, json!({"type": "subscribe", "id": "1", "payload": topic}))
                        .await;
                }
                (Some("next"), Replica::Table(mirror)) => {
                    mirror.hear(&message["payload"], page).await.unwrap()
                }
                (Some("next"), Replica::Key(_, value)) => {
                    *value = message["payload"]["value"].clone()
                }
                _ => gateway.disconnect(&id).await,
            }
        }
    }
}

/// One shard's reader: it is late, repeats records, and tries a batch again until that succeeds.
async fn read_stream(sim: &Simulation, sockets: &SocketGateway, weather: &Weather, until: Millis) {
    let (mut rng, mut batch) = (sim.rng(), Vec::new());
    while sim.now() < until {
        pause(250).await;
        batch.extend(sim.stream_records());
        if batch.is_empty() {
            continue;
        }
        pause(if rng.u8(..4) == 0 { rng.u64(..4_000) } else { 0 }).await;
        let (function, event) = (sim.instance().in_weather(weather), json!({"Records": batch}));
        if function.run(push::run(function.store(), sockets, &event)).await == Some(Ok(())) {
            batch.retain(|_| rng.u8(..5) == 0);
        }
    }
    assert!(batch.is_empty() && sim.stream_records().is_empty(), "the stream never rests");
}

async fn write(sim: &Simulation, workload: &Workload, weather: &Weather, writer: usize) {
    let mut rng = sim.rng();
    for n in 0..WRITES {
        pause(rng.u64(..SECOND)).await;
        let mut action = workload.action(writer * WRITES + n, &mut rng);
        if let Some(record) = action.params.get_mut("record_json") {
            record["author"] = json!(rng.choice(["ann", "bob"]));
        }
        sim.instance()
            .in_weather(weather)
            .with_user("bob", &["staff"])
            .call(action.route, action.params)
            .await;
    }
}

#[test]
fn every_subscriber_ends_with_the_true_rows() {
    let seeds = std::env::var("DATABLOCK_HISTORIES").map_or(12, |count| count.parse().unwrap());
    let rows = (0..seeds).map(|seed| simulate(seed, async |sim| rows_agreed_on(&sim, seed).await));
    assert!(rows.sum::<usize>() as u64 > 4 * seeds, "the tables were all but empty");
}

async fn rows_agreed_on(sim: &Simulation, seed: u64) -> usize {
    let mut rng = sim.rng();
    let (weather, workload) = (Weather::random(&mut rng), Workload::focused(&mut rng, &LEFT_OUT));
    let gateway = SocketGateway::new(sim, &weather);
    sim.stream_records();
    sim.instance()
        .ok("set_access", json!({"default": {"read": ["column:author", "group:staff"]}}))
        .await;

    let staff = || sim.instance().with_user("cy", &["staff"]);
    let table =
        |at: usize| Replica::Table(Mirror::new(&workload.tables[at % workload.tables.len()]));
    let mut pages = [
        (staff(), table(0)),
        (staff(), table(1)),
        (sim.instance().with_user("ann", &[]), table(0)),
        (staff(), Replica::Key(workload.keys[0].clone(), json!("nothing was pushed"))),
    ];
    let subscribers =
        join_all(pages.iter_mut().map(|(page, copy)| subscribe(&gateway, page, copy)));
    let drops = async {
        for _ in 0..DROPS {
            pause(rng.u64(..3 * SECOND)).await;
            gateway.disconnect(&gateway.any_socket().unwrap_or_default()).await;
        }
    };
    _ = tokio::join!(
        tokio::time::timeout(Duration::from_millis(END), subscribers),
        join_all((0..WRITERS).map(|writer| write(sim, &workload, &weather, writer))),
        join_all((0..2).map(|_| read_stream(sim, &gateway, &weather, END))),
        drops,
    );

    let mut rows = 0;
    for (page, copy) in &pages {
        match copy {
            Replica::Table(mirror) => {
                assert_eq!(mirror.records, mirror.read(page).await.unwrap(), "seed {seed}");
                rows += mirror.records.len();
            }
            Replica::Key(key, value) => assert_eq!(
                *value,
                page.ok("get_key_value", json!({"key": key})).await,
                "seed {seed}"
            ),
        }
    }
    sim.verify().await;
    rows
}

#[test]
fn what_nobody_watches_costs_no_invocation() {
    simulate(0, async |sim| {
        let (calm, page) = (Weather::default(), sim.instance());
        let gateway = SocketGateway::new(&sim, &calm);
        let records_of = async |table: &str| {
            read_stream(&sim, &gateway, &calm, sim.now() + MINUTE).await;
            page.ok("create_record", json!({"table_name": table, "record_json": {}})).await;
            sim.stream_records().len()
        };
        records_of("other").await;
        assert_eq!(records_of("watched").await, 0);

        let (id, _inbox) = gateway.connect().await.unwrap();
        gateway.receive(&id, json!({"type": "connection_init"})).await;
        gateway
            .receive(
                &id,
                json!({"type": "subscribe", "id": "1", "payload": {"table_name": "watched"}}),
            )
            .await;
        assert_eq!((records_of("watched").await, records_of("other").await), (1, 0));

        gateway.disconnect(&id).await;
        assert_eq!(records_of("watched").await, 0);
        for value in 0..2 {
            page.ok("set_key_value", json!({"key": "k", "value": value})).await;
        }
        assert_eq!(sim.stream_records(), [""; 0]);
    });
}
