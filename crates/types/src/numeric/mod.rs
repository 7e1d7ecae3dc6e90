//! `numeric`: exact decimals.

#[derive(Clone, Debug)]
pub struct Numeric([u64; 3]);

impl Numeric {
    pub const NAN: Numeric = Numeric([0; 3]);

    /// `mantissa / 10^scale`, printed with `scale` decimals.
    pub fn from_scaled(_mantissa: i128, _scale: u32) -> Self {
        todo!()
    }

    /// The value times `10^scale`, if that is a whole number that fits. NaN and the infinities give `None`.
    pub fn to_scaled(&self, _scale: u32) -> Option<i128> {
        todo!("{:?}", self.0)
    }

    pub fn to_f64(&self) -> f64 {
        todo!()
    }
}

impl From<i64> for Numeric {
    fn from(value: i64) -> Self {
        Self::from_scaled(value.into(), 0)
    }
}
