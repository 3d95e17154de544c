//! Which chart is asked for, and of which rows.

use schemars::JsonSchema;
use serde::Deserialize;

use super::figure::{Figure, LeftOut};
use super::{categories, histogram, lines, scatter};
use crate::deadline::Deadline;
use crate::error::{Kind, Result};
use crate::query::filter::Filter;
use crate::query::measure::Function;
use crate::query::readings::Readings;
use crate::query::scan::{GroupReader, Scan};
use crate::query::variable::Variable;
use crate::typed::TypedGrid;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Chart {
    pub kind: ChartKind,
    /// The column along the bottom.
    pub x: String,
    /// The second column of a scatter plot, line chart or cross tab, or the numbers of bars or boxes.
    pub y: Option<String>,
    /// A column whose values each get a colour, in any kind but a cross tab.
    pub series: Option<String>,
    /// What bars show. All but `count` are of `y`.
    #[serde(default)]
    pub measure: BarMeasure,
    /// Whether a scatter plot of two columns of numbers has a line of least squares for each series.
    #[serde(default)]
    pub trend: bool,
    /// The width of a histogram's buckets. By default, a round one that gives about 20.
    pub bucket_size: Option<f64>,
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChartKind {
    Bar,
    Histogram,
    Scatter,
    Line,
    CrossTab,
    Box,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BarMeasure {
    #[default]
    Count,
    Sum,
    Mean,
    Median,
}

#[derive(Debug)]
pub struct Summary {
    pub figure: Figure,
    pub charted: usize,
    pub left_out: LeftOut,
    pub readings: Readings,
}

impl Chart {
    /// The columns that it must read, unless that is all of them.
    pub fn needs(&self) -> Result<Option<Vec<String>>> {
        self.filter.check()?;
        let misfit = match self.kind {
            ChartKind::CrossTab if self.series.is_some() => Some("A cross tab has no series."),
            kind if kind != ChartKind::Bar && self.measure != BarMeasure::Count => {
                Some("Only bars have a measure.")
            }
            kind if kind != ChartKind::Scatter && self.trend => {
                Some("Only a scatter plot has a trend.")
            }
            _ => None,
        };
        misfit.map_or(Ok(()), |why| Err(Kind::BadRequest.because(why)))?;
        let named = self.y.iter().chain([&self.x]).chain(&self.series).chain(self.filter.columns());
        Ok((!self.filter.searches()).then(|| named.cloned().collect()))
    }

    pub fn summarise(&self, grid: &TypedGrid, deadline: Deadline) -> Result<Summary> {
        let rows = self.filter.matching(grid, deadline)?;
        self.of_rows(grid, &rows, self.filter.readings(grid, self.axes())?, deadline)
    }

    /// The same for a big table.
    pub async fn summarise_groups(&self, mut scan: Scan<'_, impl GroupReader>) -> Result<Summary> {
        let readings = self.filter.readings(scan.outline(), self.axes())?;
        let searched = scan.all_columns();
        let grid = scan.gather(&Vec::from_iter(self.axes()), &searched, |_, rows| Ok(rows)).await?;
        self.of_rows(&grid, &Vec::from_iter(0..grid.ids.len()), readings, scan.deadline)
    }

    fn axes(&self) -> impl Iterator<Item = &str> {
        [&self.x].into_iter().chain(&self.y).chain(&self.series).map(String::as_str)
    }

    fn of_rows(
        &self,
        grid: &TypedGrid,
        rows: &[usize],
        readings: Readings,
        deadline: Deadline,
    ) -> Result<Summary> {
        let variable = |name| Variable::new(self.filter.column(grid, name)?, rows, deadline);
        let x = variable(&self.x)?;
        let y = || match &self.y {
            Some(y) => variable(y),
            None => Err(Kind::BadRequest.because("This kind of chart needs a second column, y.")),
        };
        let (by, mut left_out) =
            (self.series.as_deref().map(variable).transpose()?, LeftOut::default());
        let (all, by, left) = (rows.to_vec(), by.as_ref(), &mut left_out);
        let measured = |name: Option<&String>| {
            let Some(name) = name else { return y() };
            let column = self.filter.column(grid, name)?;
            column.survey().check_numbers(name)?;
            Variable::new(column, rows, deadline)
        };
        let figure = match (self.kind, self.measure.function()) {
            (ChartKind::Bar, None) => categories::bars(all, &x, None, by, left),
            (ChartKind::Bar, Some(function)) => {
                categories::bars(all, &x, Some((function, &measured(self.y.as_ref())?)), by, left)
            }
            (ChartKind::Box, _) => {
                let numbers = measured(self.y.as_ref().or(Some(&self.x)))?;
                categories::boxes(all, self.y.as_ref().map(|_| &x), &numbers, by, left)
            }
            (ChartKind::CrossTab, _) => categories::cross_tab(all, &x, &y()?, left),
            (ChartKind::Histogram, _) => histogram::histogram(all, &x, self.bucket_size, by, left)?,
            (ChartKind::Scatter, _) => scatter::scatter(all, [&x, &y()?], by, self.trend, left),
            (ChartKind::Line, _) => lines::line(all, &x, &y()?, by, left),
        };
        let charted = rows.len() - left_out.blank - left_out.not_a_number - left_out.beyond_limit;
        Ok(Summary { figure, charted, left_out, readings })
    }
}

impl BarMeasure {
    fn function(self) -> Option<Function> {
        match self {
            Self::Count => None,
            Self::Sum => Some(Function::Sum),
            Self::Mean => Some(Function::Mean),
            Self::Median => Some(Function::Median),
        }
    }
}
