//! The tokens and cost of requests.

use std::fmt;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a provider reported for one request.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TokenCounts {
    /// All input tokens, including cache reads and writes.
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The provider's own figure, which takes precedence over configured prices.
    pub cost_usd: Option<f64>,
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy)]
pub struct Prices {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Prices {
    #[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^52")]
    fn compute_cost(self, counts: TokenCounts) -> Option<f64> {
        let cache_tokens = counts.cache_read.saturating_add(counts.cache_write);
        let uncached_tokens = counts.input.map(|tokens| tokens.saturating_sub(cache_tokens));
        let mut microdollars = 0.0;
        for (tokens, price) in [
            (uncached_tokens, self.input),
            (counts.output, self.output),
            (Some(counts.cache_read), self.cache_read),
            (Some(counts.cache_write), self.cache_write),
        ] {
            // At a price of zero, the cost is known even if the count is not.
            let price = price?;
            if price > 0.0 {
                microdollars += tokens? as f64 * price;
            }
        }
        Some(microdollars / 1e6)
    }
}

/// What providers reported. A figure is `null`, never zero, when any request left it unknown.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub requests: u64,
    pub input_tokens: Option<u64>,
    /// The part of `input_tokens` that was read from a prompt cache. It is absent if there was none.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cached_input_tokens: u64,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            requests: 0,
            input_tokens: Some(0),
            cached_input_tokens: 0,
            output_tokens: Some(0),
            cost_usd: Some(0.0),
        }
    }
}

impl Usage {
    pub fn for_request(counts: TokenCounts, prices: Prices) -> Self {
        let reported_cost = counts.cost_usd.filter(|cost| *cost >= 0.0);
        Self {
            requests: 1,
            input_tokens: counts.input,
            cached_input_tokens: counts.cache_read,
            output_tokens: counts.output,
            cost_usd: reported_cost.or_else(|| prices.compute_cost(counts)),
        }
    }

    pub fn format_cost(&self) -> String {
        match self.cost_usd {
            None => "unknown".into(),
            Some(cost) if cost > 0.0 && cost < 0.0001 => "under $0.0001".into(),
            Some(cost) if cost > 0.0 && cost < 1.0 => format!("${cost:.4}"),
            Some(cost) => format!("${cost:.2}"),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let add_counts = |left: Option<u64>, right: Option<u64>| Some(left?.saturating_add(right?));
        self.requests += other.requests;
        self.input_tokens = add_counts(self.input_tokens, other.input_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(other.cached_input_tokens);
        self.output_tokens = add_counts(self.output_tokens, other.output_tokens);
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(left, right)| left + right);
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        let mut total = Self::default();
        for usage in usages {
            total += usage;
        }
        total
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.requests == 0 {
            return formatter.write_str("no new request");
        }
        if let Some(input_tokens) = self.input_tokens
            && let Some(output_tokens) = self.output_tokens
        {
            write!(formatter, "{input_tokens} tokens in")?;
            if self.cached_input_tokens > 0 {
                write!(formatter, " ({} cached)", self.cached_input_tokens)?;
            }
            write!(formatter, ", {output_tokens} out")?;
        } else {
            formatter.write_str("tokens unknown")?;
        }
        write!(formatter, ", cost {}", self.format_cost())
    }
}
