//! Arithmetic on a table's columns, written as in a spreadsheet.

use crate::error::{Error, Kind, Result, quoted};
use crate::limits::MAX_CLEANING_TEXT_BYTES;
use crate::query::tidy;
use crate::typed::TypedGrid;

const MAX_DEPTH: usize = 64;

type Operation = fn(f64, f64) -> f64;

/// From the loosest to the tightest.
const OPERATORS: [&[(char, Operation)]; 2] = [
    &[('+', |a, b| a + b), ('-', |a, b| a - b), ('−', |a, b| a - b)],
    &[('*', |a, b| a * b), ('×', |a, b| a * b), ('/', |a, b| a / b), ('÷', |a, b| a / b)],
];

/// Only `round` takes a second argument, which is otherwise 0.
const FUNCTIONS: [(&str, Operation); 3] = [
    ("abs", |number, _| number.abs()),
    ("sqrt", |number, _| number.sqrt()),
    ("round", |number, places| {
        tidy(number * 10_f64.powf(places.trunc())).round() / 10_f64.powf(places.trunc())
    }),
];

pub(super) enum Formula<'a> {
    Number(f64),
    /// NaN where a row has no number.
    Column(&'a [f64]),
    Apply(Operation, Box<[Self; 2]>),
}

impl<'a> Formula<'a> {
    pub(super) fn parse(text: &str, grid: &'a TypedGrid) -> Result<Self> {
        if text.len() > MAX_CLEANING_TEXT_BYTES {
            return Err(Kind::BadRequest
                .because(format!("A formula may be {MAX_CLEANING_TEXT_BYTES} bytes.")));
        }
        let mut parser = Parser { rest: text, grid, depth: 0 };
        parser.takes('=');
        let formula = parser.terms(0)?;
        if parser.rest.trim().is_empty() {
            Ok(formula)
        } else {
            Err(parser.expected("+, -, * or /"))
        }
    }

    /// Nothing if a cell is no number, or the arithmetic has no answer.
    pub(super) fn value(&self, row: usize) -> Option<f64> {
        self.exact(row).map(tidy)
    }

    fn exact(&self, row: usize) -> Option<f64> {
        let number = match self {
            Self::Number(number) => *number,
            Self::Column(numbers) => numbers[row],
            Self::Apply(operation, operands) => {
                operation(operands[0].exact(row)?, operands[1].exact(row)?)
            }
        };
        number.is_finite().then_some(number)
    }
}

struct Parser<'t, 'a> {
    rest: &'t str,
    grid: &'a TypedGrid,
    depth: usize,
}

impl<'t, 'a> Parser<'t, 'a> {
    fn terms(&mut self, level: usize) -> Result<Formula<'a>> {
        let Some(operators) = OPERATORS.get(level) else { return self.power() };
        let mut formula = self.terms(level + 1)?;
        while let Some((_, operation)) = operators.iter().find(|(sign, _)| self.takes(*sign)) {
            formula = Formula::Apply(*operation, Box::new([formula, self.terms(level + 1)?]));
        }
        Ok(formula)
    }

    /// As at school, `-2^2` is -4.
    fn power(&mut self) -> Result<Formula<'a>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Kind::BadRequest.because("This formula is nested too deeply."));
        }
        let formula = if self.takes('-') || self.takes('−') {
            Formula::Apply(|a, b| a - b, Box::new([Formula::Number(0.0), self.power()?]))
        } else {
            let base = self.operand()?;
            if self.takes('^') {
                Formula::Apply(f64::powf, Box::new([base, self.power()?]))
            } else {
                base
            }
        };
        self.depth -= 1;
        Ok(formula)
    }

    fn operand(&mut self) -> Result<Formula<'a>> {
        if self.takes('(') {
            let inner = self.terms(0)?;
            return self.needs(')').map(|()| inner);
        }
        if self.takes('[') {
            return self.bracketed().and_then(|name| self.column(&name));
        }
        let end = self.rest.find(|it: char| !(it.is_alphanumeric() || "_.".contains(it)));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(self.expected("a number or a column"));
        }
        self.rest = rest;
        let function = FUNCTIONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        match (word.parse().ok().filter(|_| !word.starts_with(char::is_alphabetic)), function) {
            (Some(number), _) => Ok(Formula::Number(number)),
            (_, Some((name, operation))) if self.takes('(') => {
                let first = self.terms(0)?;
                let second = if *name == "round" && self.takes(',') {
                    self.terms(0)?
                } else {
                    Formula::Number(0.0)
                };
                self.needs(')').map(|()| Formula::Apply(*operation, Box::new([first, second])))
            }
            _ => self.column(word),
        }
    }

    /// A `]` in a name is written twice.
    fn bracketed(&mut self) -> Result<String> {
        let mut name = String::new();
        loop {
            let (part, rest) = self
                .rest
                .split_once(']')
                .ok_or_else(|| Kind::BadRequest.because("The formula lacks a ]."))?;
            (name, self.rest) = (name + part, rest);
            let Some(rest) = rest.strip_prefix(']') else { return Ok(name) };
            (name, self.rest) = (name + "]", rest);
        }
    }

    fn column(&self, name: &str) -> Result<Formula<'a>> {
        let column = self.grid.column(name).map_err(|error| {
            error
                .kind
                .because(format!("{} A name with spaces goes in square brackets.", error.message))
        })?;
        column.survey().check_numbers(name)?;
        Ok(Formula::Column(column.numbers()))
    }

    fn takes(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn needs(&mut self, sign: char) -> Result<()> {
        if self.takes(sign) { Ok(()) } else { Err(self.expected(&sign.to_string())) }
    }

    fn expected(&self, what: &str) -> Error {
        Kind::BadRequest.because(match self.rest.trim() {
            "" => format!("The formula needs {what} at its end."),
            rest => format!("The formula needs {what} before {}.", quoted(rest)),
        })
    }
}
