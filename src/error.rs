//! Exit codes, and the error that a user can act on.

/// Every exit code of `cct`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Exit {
    Ok = 0,
    /// FAIL, a shut gate, a conflicting file, or a check that found a problem.
    Failed = 1,
    /// A breaker tripped and the user must decide. From the stop hook: block.
    Breaker = 2,
    NoAnswer = 3,
    Internal = 4,
    Usage = 64,
    BadData = 65,
    NoInput = 66,
}

impl Exit {
    pub fn ok_if(is_ok: bool) -> Self {
        if is_ok { Self::Ok } else { Self::Failed }
    }

    /// Builds a [`UserError`] with this exit code. `hint` names the next step.
    pub fn error(self, message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
        UserError { exit: self, message: message.into(), hint: hint.into() }.into()
    }

    pub fn from_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<UserError>() {
            Some(user_error) => user_error.exit,
            // A full disk or a missing permission is not an internal error.
            None if error.chain().any(<dyn std::error::Error>::is::<std::io::Error>) => Self::Failed,
            None => Self::Internal,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UserError {
    pub exit: Exit,
    pub message: String,
    pub hint: String,
}

pub fn find_hint(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<UserError>().map(|user_error| user_error.hint.as_str())
}

/// Returns a hint that names the choice nearest to `input`, or else lists all choices.
pub fn suggest_choice<'a>(input: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<&str> = choices.into_iter().collect();
    match find_nearest_choice(input, choices.iter().copied()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None if choices.is_empty() => "there are none to choose from".into(),
        None => format!("choose from: {}", choices.join(", ")),
    }
}

/// Returns the choice of which `input` is probably a misspelling.
pub fn find_nearest_choice<'a>(input: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.6;
    let input = input.to_lowercase();
    choices
        .into_iter()
        .map(|choice| (strsim::normalized_damerau_levenshtein(&input, choice), choice))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, choice)| choice)
}

/// Formats an error and its hint on one line, for a message that is not the command's own error.
pub fn format_with_hint(error: &anyhow::Error) -> String {
    match find_hint(error) {
        Some(hint) => format!("{error:#}; {hint}"),
        None => format!("{error:#}"),
    }
}

/// Copies an error's message, hint and exit code.
pub fn clone_error(error: &anyhow::Error) -> anyhow::Error {
    Exit::from_error(error)
        .error(format!("{error:#}"), find_hint(error).unwrap_or("fix the cause above and retry"))
}
