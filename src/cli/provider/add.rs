//! `cct provider add`, and the same prompts in the setup wizard.

use anyhow::Result;
use clap::Args;

use super::display::format_reviewers;
use super::probe;
use crate::cli::ui;
use crate::config::{
    PRESETS, PROFILE_TEMPLATE, Preset, Profile, Provider, ProviderEntry, ProviderType, SubjectTable,
    profile_editor, resolve_profile_path,
};
use crate::context::{Context, Host};
use crate::error::{Exit, suggest_choice};
use crate::platform::path::display_path;
use crate::providers::health;
use crate::text::{self, to_single_line};

#[derive(Args, Default)]
pub struct AddArgs {
    /// The provider's name; a preset's name selects that preset
    name: String,
    /// A service that cct knows; `cct guide providers` lists them
    #[arg(long)]
    preset: Option<String>,
    /// The protocol, or the kind of command
    #[arg(long = "type", value_name = "TYPE")]
    provider_type: Option<ProviderType>,
    /// The model's id
    #[arg(long)]
    model: Option<String>,
    /// The API's base URL
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key; never the key itself
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// A command line, with `{review_request}` and `{model}`
    #[arg(long)]
    command: Option<String>,
    /// Also make it the reviewer
    #[arg(long = "use")]
    makes_default: bool,
}

/// A provider that is ready to be saved.
pub struct ProviderDraft {
    name: String,
    /// `None` if the profile already has it.
    entry: Option<ProviderEntry>,
}

impl AddArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = &self.name;
        profile_editor::validate_name_is_unused(&Profile::load(context)?, name)?;
        let mut profile = profile_editor::add_provider(context, name, &self.build_entry(context)?)?;
        let provider = profile.get_provider(name)?;
        print_confirmation(&profile, &provider)?;
        let readiness = health::check_readiness(context, &provider);
        if let Err(error) = &readiness {
            ui::print_warning(format!("{name} cannot answer yet: {error}"));
        }
        let is_interactive = ui::is_interactive_session(context);
        let mut next_steps = String::new();
        if is_interactive
            && readiness.is_ok()
            && ui::prompt_confirmation("Probe it now, with two small requests?")?
        {
            probe::run_probe(context, &profile, name)?;
        } else {
            next_steps += &format!("To prove that it reviews: `cct provider probe {name}`\n");
        }
        if self.makes_default
            || (is_interactive && ui::prompt_confirmation(&format!("Make {name} the reviewer?"))?)
        {
            profile = set_default_reviewer(context, name)?;
        } else if !profile.is_in_defaults(name) {
            next_steps += &format!("To make it the reviewer: `cct provider use {name}`\n");
        }
        ui::print_text(format!("\n{}\n{next_steps}", format_reviewers(context, &profile)))
    }

    /// The entry has only the values that the user specified, so that later releases can update the preset's values.
    fn build_entry(&self, context: &Context) -> Result<ProviderEntry> {
        if !text::is_safe_name(&self.name) {
            return Err(Exit::Usage.error(
                format!("`{}` cannot be a provider's name", to_single_line(&self.name)),
                "use letters, digits, `-`, `_` and `.`",
            ));
        }
        let mut entry = ProviderEntry {
            provider_type: self.provider_type,
            preset: self.select_preset(context)?,
            base_url: self.base_url.clone(),
            model: self.model.clone(),
            api_key_env: self.api_key_env.clone(),
            command: self.command.clone(),
            ..ProviderEntry::default()
        };
        if entry.preset.is_none() && entry.provider_type.is_none() {
            let is_http = self.command.is_none() && self.base_url.is_some();
            entry.provider_type =
                Some(if is_http { ProviderType::OpenaiCompatible } else { ProviderType::Cli });
        }
        if ui::is_interactive_session(context) {
            prompt_for_missing_keys(context, &mut entry)?;
        }
        Provider::new(&self.name, entry.clone()).map_err(|error| {
            Exit::Usage.error(
                format!("provider `{}`: {error}", self.name),
                "nothing was added; the flags are `--model`, `--base-url`, `--api-key-env` and `--command`",
            )
        })?;
        Ok(entry)
    }

    /// The preset that `--preset` or the provider's name selects.
    fn select_preset(&self, context: &Context) -> Result<Option<String>> {
        if let Some(name) = &self.preset {
            return if PRESETS.contains_key(name) {
                Ok(Some(name.clone()))
            } else {
                Err(build_preset_error(name))
            };
        }
        if self.command.is_some() {
            return Ok(None);
        }
        let is_command = self.provider_type.is_some_and(ProviderType::is_command);
        let name = if is_command && self.name == "gemini" { "gemini-cli" } else { &self.name };
        if let Some(preset) = PRESETS.get(name)
            && self.provider_type.is_none_or(|provider_type| provider_type == preset.provider_type)
        {
            return Ok(Some(name.into()));
        }
        if self.provider_type.is_some() || self.base_url.is_some() {
            return Ok(None);
        }
        if !ui::is_interactive_session(context) {
            return Err(build_preset_error(name));
        }
        let index = ui::prompt_choice("Which service is it?", &list_preset_choices())?;
        Ok(PRESETS.keys().nth(index).cloned())
    }
}

fn build_preset_error(name: &str) -> anyhow::Error {
    let suggestion = suggest_choice(name, PRESETS.keys().map(String::as_str));
    Exit::Usage.error(
        format!("there is no preset `{}`", to_single_line(name)),
        format!(
            "{}; or describe it with `--base-url` and `--model`, or `--command`",
            suggestion.trim_suffix('?')
        ),
    )
}

fn print_confirmation(profile: &Profile, provider: &Provider) -> Result<()> {
    let name = &provider.name;
    let destination = provider.describe_destination();
    let key_source = provider
        .entry
        .api_key_env
        .as_ref()
        .map_or_default(|variable| format!(", with the key in `{variable}`"));
    ui::print_line(format!(
        "Added {name} to {}: requests go to {destination}{key_source}.",
        display_path(&profile.path)
    ))?;
    if !provider.list_url_secrets().is_empty() {
        ui::print_warning(
            "the password in its URL is stored in the profile; a key named by `api_key_env` is not",
        );
    } else if let Some(variable) = &provider.preset.api_key_env
        && provider.entry.api_key_env.is_none()
    {
        ui::print_warning(format!(
            "no key is sent to this URL; to send one: `cct provider set {name} api_key_env={variable}`"
        ));
    }
    Ok(())
}

fn prompt_for_missing_keys(context: &Context, entry: &mut ProviderEntry) -> Result<()> {
    let preset = entry.preset.as_ref().and_then(|name| PRESETS.get(name)).cloned().unwrap_or_default();
    let provider_type = entry.provider_type.unwrap_or(preset.provider_type);
    if provider_type.is_command() {
        if entry.command.is_none() && preset.cli.is_none() {
            entry.command = Some(ui::prompt_text("Command, with {review_request} for the request's file")?);
        }
        return Ok(());
    }
    let is_url_required = preset.url_example.is_some()
        || (entry.preset.is_none() && provider_type == ProviderType::OpenaiCompatible);
    if is_url_required && entry.base_url.is_none() {
        let example = preset.url_example.as_deref().unwrap_or("http://HOST:8000/v1");
        entry.base_url = Some(ui::prompt_text(&format!("Base URL, such as {example}"))?);
    }
    if entry.model.is_none() {
        entry.model = prompt_for_model(context, entry, &preset)?;
    }
    Ok(())
}

/// Offers the models that the server lists. Returns `None` if the preset's model applies.
fn prompt_for_model(context: &Context, entry: &ProviderEntry, preset: &Preset) -> Result<Option<String>> {
    let placeholder_entry = ProviderEntry { model: Some("any".into()), ..entry.clone() };
    let mut choices = Vec::new();
    // An invalid entry is reported after the last prompt.
    if let Ok(provider) = Provider::new("", placeholder_entry) {
        match health::list_models(context, &provider) {
            Ok(models) => choices.extend(models.into_iter().map(|model| model.id)),
            Err(error) => ui::print_warning(format!("cannot list the models: {error}")),
        }
    }
    if choices.is_empty() && preset.model.is_some() {
        return Ok(None);
    }
    choices.sort_by_key(|id| Some(id) != preset.model.as_ref());
    let model_count = choices.len();
    choices.push("another model".into());
    let index = if model_count == 0 { 0 } else { ui::prompt_choice("Model", &choices)? };
    let model = if index < model_count { choices.swap_remove(index) } else { ui::prompt_text("Model")? };
    Ok(Some(model).filter(|model| Some(model) != preset.model.as_ref()))
}

fn list_preset_choices() -> Vec<String> {
    let mut choices: Vec<String> =
        PRESETS.iter().map(|(name, preset)| format!("{name}: {}", preset.description)).collect();
    choices.push("a command of your own".into());
    choices
}

fn set_default_reviewer(context: &Context, name: &str) -> Result<Profile> {
    profile_editor::set_defaults(context, SubjectTable::PeerFor, &[name.into()], None)
}

impl ProviderDraft {
    /// Adds the provider if it is new, and makes it the reviewer.
    pub fn save_as_default(self, context: &Context) -> Result<()> {
        if let Some(entry) = &self.entry {
            profile_editor::add_provider(context, &self.name, entry)?;
        }
        set_default_reviewer(context, &self.name)?;
        Ok(())
    }
}

/// The wizard's prompt. It writes nothing, and returns `None` if the user keeps the defaults.
pub fn prompt_for_reviewer(context: &Context, hosts: &[Host]) -> Result<Option<ProviderDraft>> {
    let path = resolve_profile_path(context, &context.directories.profile);
    let profile =
        if path.exists() { Profile::load(context)? } else { Profile::parse(&path, PROFILE_TEMPLATE)? };
    let mut defaults = Vec::new();
    for &host in hosts {
        let peers = profile.list_peers(Some(host));
        let reviewer = peers.first().map_or("the first healthy provider", String::as_str);
        defaults.push(format!("{reviewer} for {}", host.title));
    }
    let mut choices = list_preset_choices();
    choices.insert(0, format!("the default: {}", defaults.join(", ")));
    let Some(preset_index) = ui::prompt_choice("Who reviews?", &choices)?.checked_sub(1) else {
        return Ok(None);
    };
    let command = match PRESETS.keys().nth(preset_index) {
        Some(name) => AddArgs { name: name.clone(), ..AddArgs::default() },
        None => {
            AddArgs { name: "mine".into(), provider_type: Some(ProviderType::Custom), ..AddArgs::default() }
        }
    };
    let entry = if profile.has_entry(&command.name) { None } else { Some(command.build_entry(context)?) };
    Ok(Some(ProviderDraft { name: command.name, entry }))
}
