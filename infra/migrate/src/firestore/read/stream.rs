//! One call of `Listen`, which only gRPC offers, and what its failures mean.

use std::error::Error as _;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use firestore_proto::google::firestore::v1 as proto;
use futures::stream::Peekable;
use futures::{FutureExt, StreamExt, stream};
use proto::firestore_client::FirestoreClient;
use proto::listen_response::ResponseType;
use proto::structured_query::{CollectionSelector, Direction, FieldReference, Order};
use proto::target::query_target::QueryType;
use proto::target::{QueryTarget, ResumeType, TargetType};
use reqwest::header::HeaderMap;
use tonic::metadata::MetadataMap;
use tonic::transport::{ClientTlsConfig, Endpoint};
use tonic::{Code, Status, Streaming};

use super::source::Source;
use crate::firestore::document::DocumentPath;
use crate::firestore::mirror::Part;
use crate::google::Transient;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Pings find a connection that has died in silence.
const PING_PERIOD: Duration = Duration::from_secs(30);
/// A document is at most 1 MiB by Firestore's count, and several times that on the wire.
const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;

/// gRPC does not get through to this address, or `Listen` does not take what it needs.
#[derive(Debug, thiserror::Error)]
#[error("Firestore cannot be listened to: {0}")]
pub(crate) struct CannotListen(pub String);

/// Firestore will not take a target as it was asked for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Rejected(pub String);

pub(super) struct Stream<'a> {
    source: &'a Source<'a>,
    headers: HeaderMap,
    responses: Peekable<Streaming<proto::ListenResponse>>,
}

impl<'a> Stream<'a> {
    /// The targets get the ids 1, 2 and so on.
    pub(super) async fn open(
        source: &'a Source<'a>,
        targets: impl Iterator<Item = (&Part, Option<ResumeType>)>,
    ) -> Result<Self> {
        let (database, mut headers) = (&source.database.name, source.client.headers().await?);
        let requests = Vec::from_iter(targets.zip(1..).map(|((part, resume_type), target_id)| {
            let target_type = Some(TargetType::Query(query(source, part)));
            let target =
                proto::Target { target_id, target_type, resume_type, ..Default::default() };
            let target_change = Some(proto::listen_request::TargetChange::AddTarget(target));
            proto::ListenRequest { database: database.clone(), target_change, ..Default::default() }
        }));
        source.bill(requests.len(), 0);
        // Ending the requests would end the call.
        let mut request = tonic::Request::new(stream::iter(requests).chain(stream::pending()));
        let credentials = headers.clone();
        headers.insert("google-cloud-resource-prefix", database.parse()?);
        *request.metadata_mut() = MetadataMap::from_headers(headers);

        let mut client = FirestoreClient::new(endpoint(source)?.connect_lazy());
        client = client.max_decoding_message_size(MAX_MESSAGE_BYTES);
        match tokio::time::timeout(CONNECT_TIMEOUT, client.listen(request)).await {
            Ok(Ok(reply)) => {
                Ok(Self { source, headers: credentials, responses: reply.into_inner().peekable() })
            }
            Ok(Err(status))
                if status.source().is_none() && status.code() != Code::Unimplemented =>
            {
                Err(failure(source, &credentials, &status).await)
            }
            Ok(Err(status)) => Err(CannotListen(status.message().to_owned()).into()),
            Err(_) => Err(CannotListen("it did not answer".to_owned()).into()),
        }
    }

    /// It can be given up at any time, and loses nothing.
    pub(super) async fn ready(&mut self) {
        std::pin::Pin::new(&mut self.responses).peek().await;
    }

    pub(super) fn is_ready(&mut self) -> bool {
        self.ready().now_or_never().is_some()
    }

    pub(super) async fn next(&mut self) -> Result<Option<ResponseType>> {
        match self.responses.next().await {
            Some(Ok(response)) => Ok(response.response_type),
            Some(Err(status)) => Err(self.failure(&status).await),
            None => Err(Transient("Firestore ended the stream.".to_owned()).into()),
        }
    }

    pub(super) async fn failure(&self, status: &Status) -> Error {
        failure(self.source, &self.headers, status).await
    }
}

async fn failure(source: &Source<'_>, sent: &HeaderMap, status: &Status) -> Error {
    let message =
        format!("Firestore's listener answered {:?}: {}", status.code(), status.message());
    match status.code() {
        Code::Unauthenticated => match source.client.renew(sent).await {
            Ok(true) => Transient(message).into(),
            Ok(false) => anyhow!(message),
            Err(error) => error,
        },
        Code::PermissionDenied | Code::NotFound => anyhow!(message),
        Code::InvalidArgument
        | Code::FailedPrecondition
        | Code::OutOfRange
        | Code::Unimplemented => Rejected(message).into(),
        _ => Transient(message).into(),
    }
}

fn endpoint(source: &Source) -> Result<Endpoint> {
    let origin = source.client.endpoint.origin();
    let endpoint = Endpoint::from_shared(origin.clone())?.http2_keep_alive_interval(PING_PERIOD);
    match origin.starts_with("https:") {
        true => Ok(endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?),
        false => Ok(endpoint),
    }
}

fn query(source: &Source, part: &Part) -> QueryTarget {
    let (collection_id, range) = match part {
        Part::Span(span) => (String::new(), span.range()),
        Part::Group(collection) => (collection.clone(), Default::default()),
    };
    let parent = source.database.root();
    let cursor = |DocumentPath(path)| {
        let name = proto::value::ValueType::ReferenceValue(format!("{parent}/{path}"));
        proto::Cursor { values: vec![proto::Value { value_type: Some(name) }], before: true }
    };
    let name = Some(FieldReference { field_path: "__name__".to_owned() });
    let query = proto::StructuredQuery {
        from: vec![CollectionSelector { collection_id, all_descendants: true }],
        order_by: vec![Order { field: name, direction: Direction::Ascending.into() }],
        start_at: range.start.map(cursor),
        end_at: range.before.map(cursor),
        ..Default::default()
    };
    QueryTarget { parent, query_type: Some(QueryType::StructuredQuery(query)) }
}
