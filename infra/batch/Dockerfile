# The image of the migration's array job, and of the sync stack. Build it from the repository's root:
#   docker build --file infra/batch/Dockerfile --tag datablock-migration .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package datablock

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends awscli ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/datablock infra/batch/migrate-shard infra/sync/keep-migrating /usr/local/bin/
WORKDIR /work
ENTRYPOINT ["migrate-shard"]
