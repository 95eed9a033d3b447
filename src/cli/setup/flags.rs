//! One command-line flag for each host or tool, generated from their lists.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use strum::VariantArray;

use crate::context::Host;
use crate::hosts;
use crate::install::tools::Tool;

pub trait Selectable: Copy + 'static {
    const ALL: &'static [Self];

    fn flag(self) -> &'static str;
    fn help(self) -> &'static str;
}

impl Selectable for Host {
    const ALL: &'static [Self] = hosts::ALL;

    fn flag(self) -> &'static str {
        self.0.flag
    }

    fn help(self) -> &'static str {
        self.0.title
    }
}

impl Selectable for Tool {
    const ALL: &'static [Self] = Self::VARIANTS;

    fn flag(self) -> &'static str {
        self.name()
    }

    fn help(self) -> &'static str {
        self.description()
    }
}

pub struct SelectionFlags<T> {
    /// The values whose flags were passed, in the order of [`Selectable::ALL`].
    pub selected: Vec<T>,
}

impl<T: Selectable> SelectionFlags<T> {
    /// Lists every flag, for a hint.
    pub fn format_flags() -> String {
        let flags: Vec<String> = T::ALL.iter().map(|value| format!("`--{}`", value.flag())).collect();
        flags.join(", ")
    }
}

impl<T: Selectable> FromArgMatches for SelectionFlags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { selected: T::ALL.iter().copied().filter(|value| matches.get_flag(value.flag())).collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl<T: Selectable> Args for SelectionFlags<T> {
    fn augment_args(command: Command) -> Command {
        let build_argument = |value: &T| {
            Arg::new(value.flag()).long(value.flag()).help(value.help()).action(ArgAction::SetTrue)
        };
        command.args(T::ALL.iter().map(build_argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
