//! Ranges of numbers, with arithmetic that stays finite for any two doubles.

/// The narrowest step, as a share of the numbers' size, whose multiples a double can tell apart.
const PRECISION: f64 = 1e-12;

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    /// From the least of the numbers to the greatest.
    pub fn of(numbers: impl IntoIterator<Item = f64>) -> Self {
        let points = numbers.into_iter().map(|number| Self { low: number, high: number });
        let join = |a: Self, b: Self| Self { low: a.low.min(b.low), high: a.high.max(b.high) };
        points.reduce(join).unwrap_or(Self { low: 0.0, high: 0.0 })
    }

    /// How far along a number lies, from 0 to 1.
    pub fn share(self, number: f64) -> f64 {
        let half = self.high / 2.0 - self.low / 2.0;
        if half == 0.0 { 0.5 } else { (number / 2.0 - self.low / 2.0) / half }
    }

    /// The step that divides it into so many parts. It is never zero.
    pub fn step(self, parts: f64) -> f64 {
        let size = self.low.abs().max(self.high.abs());
        (self.high / parts - self.low / parts).max(size * PRECISION).max(1e-300)
    }

    /// A step of 1, 2 or 5 times a power of ten that divides it into at most so many parts.
    pub fn round_step(self, parts: f64) -> f64 {
        // One number has no width to divide, so it stands among its neighbours.
        let least =
            if self.low == self.high { self.step(parts).max(1.0) } else { self.step(parts) };
        let power = 10_f64.powf(least.log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().find(|times| times * power >= least);
        tidy(round.unwrap_or(10.0) * power)
    }
}

/// Drops what rounding left in a sum or product, so that 0.1 × 3 is 0.3.
pub fn tidy(number: f64) -> f64 {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    rounded.clamp(f64::MIN, f64::MAX) + 0.0
}
