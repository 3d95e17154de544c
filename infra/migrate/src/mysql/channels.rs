//! The file that pairs each project's number with its channel id, which MySQL does not hold.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, Trim};
use datablock_files::text;
use datablock_model::{Channel, quoted};

use crate::input::cannot_read;

/// By their numbers, which is the order that MySQL stores them in.
pub struct Channels(pub(super) BTreeMap<i32, Channel>);

impl Channels {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&text::decode(&std::fs::read(path)?)?);
        read().with_context(|| cannot_read(path))
    }

    pub fn number_of(&self, channel: &Channel) -> Result<i32> {
        let pair = self.0.iter().find(|(_, listed)| *listed == channel);
        Ok(*pair.with_context(|| format!("The channels file does not list {channel}."))?.0)
    }

    fn parse(text: &str) -> Result<Self> {
        // Neither heading holds any of these, and the `mysql` client writes tabs.
        let separator = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = ReaderBuilder::new();
        let reader = reader.delimiter(separator).trim(Trim::All).flexible(true).has_headers(false);
        let rows = reader.from_reader(text.as_bytes()).into_records();
        let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.as_slice().is_empty()));
        let header = rows.next().transpose()?.unwrap_or_default();
        let column = |name| header.iter().position(|heading| heading.eq_ignore_ascii_case(name));
        let Some((numbers, ids)) = column("project_id").zip(column("channel_id")) else {
            bail!("its first line must be the header project_id,channel_id");
        };
        let (mut pairs, mut owners) = (BTreeMap::new(), HashMap::new());
        for row in rows {
            let row = row?;
            let mut add = || {
                let [number, id] = [numbers, ids].map(|at| row.get(at).unwrap_or_default());
                let parsed = number.parse().ok().filter(|number: &i32| *number > 0);
                let number =
                    parsed.with_context(|| format!("{} is no project's number", quoted(number)))?;
                let channel: Channel = id.parse().with_context(|| quoted(id))?;
                let owner = *owners.entry(channel.digest()).or_insert(number);
                ensure!(owner == number, "the projects {owner} and {number} have one channel id");
                let earlier = pairs.insert(number, channel.clone());
                ensure!(
                    earlier.is_none_or(|it| it == channel),
                    "the project {number} has two channel ids"
                );
                Ok(())
            };
            add().with_context(|| {
                format!("line {}", row.position().map_or(0, csv::Position::line))
            })?;
        }
        ensure!(!pairs.is_empty(), "it lists no project");
        Ok(Self(pairs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_it_gives_the_same_pairs() {
        for text in [
            "project_id,channel_id\n7,-a\n12,007\n",
            "\r\n\"project_id\";\"channel_id\"\r\n\"7\";\"-a\"\r\n;\r\n12; 007 ",
            "Channel_ID\tname\tProject_ID\r007\t\"a, b\"\t12\r-a\t\t7\r-a\t\t7",
        ] {
            let Channels(pairs) = Channels::parse(text).unwrap();
            assert_eq!(
                Vec::from_iter(pairs.iter().map(|(n, it)| (*n, it.as_str()))),
                [(7, "-a"), (12, "007")]
            );
        }
    }

    #[test]
    fn a_doubtful_pair_is_named() {
        for (rows, cause) in [
            ("1,a\n1,b", "line 3: the project 1 has two"),
            ("1,a\n2,a", "the projects 1 and 2"),
            ("0,a", "\"0\" is no project's number"),
            ("2.1E+09,a", "is no project's number"),
            ("1,#NAME?", "\"#NAME?\""),
            ("1", "line 2"),
            ("", "no project"),
        ] {
            let error = Channels::parse(&format!("project_id,channel_id\n{rows}")).err().unwrap();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }
}
