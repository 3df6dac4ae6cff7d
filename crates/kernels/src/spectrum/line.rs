//! A spectral line, as the caller gives it.

/// One spectral line. Its shape has unit area, so `strength` is the area under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub(super) centre: f64,
    pub(super) half_width: f64,
    pub(super) sigma: f64,
    pub(super) strength: f64,
    pub(super) wing: Option<Wing>,
}

/// A cut-off: the line reaches only the points within `distance` of `position`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Wing {
    pub position: f64,
    pub distance: f64,
}

impl Wing {
    /// Returns whether it reaches into the span of the sorted `points`, of which there is one or
    /// more.
    pub fn overlaps(self, points: &[f64]) -> bool {
        points[0] - self.position <= self.distance
            && self.position - points[points.len() - 1] <= self.distance
    }
}

impl Line {
    /// Returns a pressure-broadened line, with its half width at half maximum.
    pub fn lorentz(centre: f64, half_width: f64, strength: f64) -> Self {
        Self::voigt(centre, half_width, 0.0, strength)
    }

    /// Returns a Gaussian line, with its standard deviation.
    pub fn doppler(centre: f64, sigma: f64, strength: f64) -> Self {
        Self::voigt(centre, 0.0, sigma, strength)
    }

    /// Returns the convolution of a Lorentz line and a Gaussian one.
    pub fn voigt(centre: f64, half_width: f64, sigma: f64, strength: f64) -> Self {
        Self {
            centre,
            half_width,
            sigma,
            strength,
            wing: None,
        }
    }

    /// Cuts the line off at points more than `wing` from `position`, and subtracts nothing.
    #[must_use]
    pub fn within(self, wing: f64, position: f64) -> Self {
        Self {
            wing: Some(Wing {
                position,
                distance: wing,
            }),
            ..self
        }
    }

    /// Returns where the line peaks.
    pub fn centre(&self) -> f64 {
        self.centre
    }

    /// Returns the half width at half maximum of its Lorentz part.
    pub fn half_width(&self) -> f64 {
        self.half_width
    }

    /// Returns the standard deviation of its Gaussian part.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// Returns the area under the line.
    pub fn strength(&self) -> f64 {
        self.strength
    }

    pub(super) fn is_valid(&self) -> bool {
        let wing = self.wing.unwrap_or_default();
        let sizes = [self.half_width, self.sigma, self.strength];
        (self.centre + wing.position).is_finite()
            && sizes.iter().all(|size| size.is_finite() && *size >= 0.0)
            && self.half_width + self.sigma > 0.0
            && wing.distance >= 0.0
    }
}
