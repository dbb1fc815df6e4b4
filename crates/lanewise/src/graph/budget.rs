//! The batch of entry records that fits a budget.

use super::build::Built;
use super::layout::Layout;
use super::plan::{outer_launches, plan_with};
use crate::plan::{Capabilities, Plan};
use crate::{Error, Result};

/// Every launch is recorded whether it has work or not, so a tiny budget would stall the host.
const MAX_LAUNCHES: u64 = 1 << 16;

struct Budget<'a> {
    built: &'a Built,
    capabilities: &'a Capabilities,
    bytes: u64,
}

pub(super) fn plan(built: &Built, bytes: u64, capabilities: &Capabilities) -> Result<Plan> {
    let budget = Budget { built, capabilities, bytes };
    let plan_from = |least| {
        let (batch, layout) = budget.largest_batch(least)?;
        Ok::<_, Error>((batch, plan_with(built, &layout, Some(batch), capabilities)?))
    };

    // A batch has the same launches at any size.
    let (batch, plan) = match budget.check(1) {
        Ok(_) => plan_from(1)?,
        Err(error) => {
            let advice = plan_with(built, &budget.layout(1)?, Some(1), capabilities)
                .and_then(|plan| least_batch(built, &plan))
                .and_then(|least| Ok((least, budget.needs(least)?)));
            return Err(match advice {
                Ok((2.., needed)) => Error::Invalid(format!(
                    "{error}; to stay within {MAX_LAUNCHES} launches, give it a budget of {needed} \
                     bytes"
                )),
                _ => error,
            });
        }
    };
    let least = least_batch(built, &plan)?;
    if batch >= least {
        return Ok(plan);
    }
    // Packing may make a larger batch need less, so the search can have passed one that will do.
    if budget.check(least).is_ok() {
        return Ok(plan_from(least)?.1);
    }
    let launches = outer_launches(built)
        + batch_launches(built, &plan) * u64::from(built.entry.most.div_ceil(batch));
    let advice = match budget.needs(least) {
        Ok(needed) => format!("give it a budget of {needed} bytes"),
        Err(error) => format!("no budget will do, so give it fewer entry records ({error})"),
    };
    Err(Error::Invalid(format!(
        "in batches of {batch}, the graph could take {launches} launches, past the limit of \
         {MAX_LAUNCHES}: {advice}"
    )))
}

fn batch_launches(built: &Built, plan: &Plan) -> u64 {
    plan.launches.len() as u64 - outer_launches(built)
}

/// The smallest batch that keeps every call within the limit of launches.
fn least_batch(built: &Built, plan: &Plan) -> Result<u32> {
    Error::check_limit("the number of launches", plan.launches.len() as u64, MAX_LAUNCHES)?;
    let batches = (MAX_LAUNCHES - outer_launches(built)) / batch_launches(built, plan);
    Ok(built.entry.most.div_ceil(batches as u32))
}

impl Budget<'_> {
    fn layout(&self, batch: u32) -> Result<Layout> {
        Layout::new(self.built, &self.built.rooms_of_batch(batch)?, self.capabilities)
    }

    /// The layout of a batch whose scratch is within `limit`, which `what` names.
    fn layout_within(&self, batch: u32, limit: u64, what: &str) -> Result<Layout> {
        let layout = self.layout(batch)?;
        let needed = layout.scratch_bytes(self.built);
        if needed > limit {
            return Err(Error::Invalid(format!(
                "the graph needs {needed} bytes for a batch of {batch}, past {what} of {limit}"
            )));
        }
        Ok(layout)
    }

    fn device_limit(&self) -> u64 {
        4 * self.capabilities.max_items(4)
    }

    /// The least budget for a batch, if the device can hold it.
    fn needs(&self, batch: u32) -> Result<u64> {
        let layout = self.layout_within(batch, self.device_limit(), "the device's limit")?;
        Ok(layout.scratch_bytes(self.built))
    }

    fn check(&self, batch: u32) -> Result<Layout> {
        match self.device_limit() {
            limit if limit < self.bytes => self.layout_within(batch, limit, "the device's limit"),
            _ => self.layout_within(batch, self.bytes, "its budget"),
        }
    }

    /// A batch of `least` or more that fits, where one more record does not.
    fn largest_batch(&self, least: u32) -> Result<(u32, Layout)> {
        let mut too_large = self.built.entry.most.max(1);
        if let Ok(layout) = self.check(too_large) {
            return Ok((too_large, layout));
        }
        let mut best = (least, self.check(least)?);
        while too_large - best.0 > 1 {
            let batch = best.0.midpoint(too_large);
            match self.check(batch) {
                Ok(layout) => best = (batch, layout),
                Err(_) => too_large = batch,
            }
        }
        Ok(best)
    }
}
