//! Every secret format in every context, through an HTTP reviewer and a command reviewer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::generator::SecretGenerator;
use crate::support::{TestContext, scale_count};

/// Formats that must be recognised with no secret name beside them.
const TOKEN_TEMPLATES: &[&str] = &[
    "AGE-SECRET-KEY-1<u58>",
    "AIza<w35>",
    "AKIA<u16>",
    "ASIA<u16>",
    "ATATT3<w180>",
    "GOCSPX-<w28>",
    "LTAI<a20>",
    "NRAK-<u27>",
    "PMAK-<h24>-<h34>",
    "SG.<w22>.<w43>",
    "dapi<h32>",
    "dckr_pat_<w27>",
    "dop_v1_<h64>",
    "dp.pt.<a43>",
    "eyJ<w33>.eyJ<w80>.<w43>",
    "figd_<w40>",
    "ghp_<a36>",
    "ghs_<a36>",
    "github_pat_<a22>_<a59>",
    "glpat-<w20>",
    "glsa_<a32>_<h8>",
    "gsk_<a52>",
    "hf_<a34>",
    "hvs.<w90>",
    "lin_api_<a40>",
    "lsv2_pt_<h32>_<h10>",
    "nfp_<a36>",
    "npm_<a36>",
    "ntn_<d11><a35>",
    "nvapi-<w64>",
    "pplx-<a48>",
    "pscale_tkn_<w43>",
    "pul-<h40>",
    "pypi-AgEI<w150>",
    "r8_<a37>",
    "rubygems_<h48>",
    "sbp_<h40>",
    "shpat_<h32>",
    "sk-<a48>",
    "sk-<h32>",
    "sk-ant-api03-<w95>",
    "sk-or-v1-<h64>",
    "sk-proj-<w156>",
    "sk_live_<a24>",
    "sntryu_<h64>",
    "sq0atp-<w22>",
    "squ_<h40>",
    "tskey-auth-<a12>-<a32>",
    "whsec_<a32>",
    "xai-<a80>",
    "xkeysib-<h64>-<a16>",
    "xoxb-<d12>-<d13>-<a24>",
    "ya29.<w120>",
    "https://hooks.slack.com/services/T<u10>/B<u10>/<a24>",
    "https://discord.com/api/webhooks/<d18>/<w68>",
];

/// Formats with no prefix, and the name that reveals each.
const NAMED_TEMPLATES: &[(&str, &str)] = &[
    ("API_KEY", "<a36>"),
    ("AccountKey", "<b86>=="),
    ("TWILIO_AUTH_TOKEN", "<h32>"),
    ("aws_secret_access_key", "<b40>"),
    ("clientSecret", "<w40>"),
    ("heroku_api_key", "<h8>-<h4>-<h4>-<h4>-<h12>"),
    ("password", "<a24>"),
];

/// A path, and a line in which `{name}` and `{secret}`, or its halves `{head}` and `{tail}`, are replaced.
const SOURCE_LINE_TEMPLATES: &[(&str, &str)] = &[
    ("double_quotes.py", "{name} = \"{secret}\""),
    ("single_quotes.js", "use({ {name}: '{secret}' });"),
    ("raw_string.go", "var {name} string = `{secret}`"),
    ("unquoted.yml", "{name}: {secret}"),
    ("escapes.json", r#""first line\n{name}={secret}\nlast line","#),
    ("shell_default.sh", "run \"${{name}:-{secret}}\""),
    ("query_string.rb", "get('https://api.internal/v1?page=1&{name}={secret}&size=2')"),
    ("percent_encoding.log", "GET /login?next=%2Fv1%3F{name}%3D{secret} 200"),
    ("notebook.ipynb", r#"    "{name} = \"{secret}\"\n","#),
    ("concatenation.java", "String {name} = \"{head}\" + \"{tail}\";"),
    ("adjacent_literals.c", "char *{name} = \"{head}\"\n    \"{tail}\";"),
    ("element.xml", "<{name}>{secret}</{name}>"),
    ("prose.md", "Run `export {name}={secret}` first."),
    (".env.production", "{name}={secret}\r"),
];

/// The length of the parts of a secret that must occur nowhere in what a reviewer can read.
const FRAGMENT_LENGTH: usize = 12;

/// Writes one file for each context, and returns fragments of the secrets in them.
fn write_token_matrix(context: &TestContext, generator: &mut SecretGenerator) -> Vec<String> {
    let unnamed_formats = TOKEN_TEMPLATES.iter().map(|template| ("item", *template));
    let formats: Vec<(&str, &str)> = unnamed_formats.chain(NAMED_TEMPLATES.iter().copied()).collect();
    let mut fragments = Vec::new();
    for (path, line_template) in SOURCE_LINE_TEMPLATES {
        let mut lines = Vec::new();
        for (name, template) in &formats {
            let secret = generator.expand_template(template);
            let random_start = template.find('<').unwrap();
            let (head, tail) = secret.split_at(usize::midpoint(random_start, secret.len()));
            let line = line_template.replace("{name}", name).replace("{secret}", &secret);
            lines.push(line.replace("{head}", head).replace("{tail}", tail) + "\n");
            fragments.push(head[head.len() - FRAGMENT_LENGTH..].to_owned());
            fragments.push(tail[tail.len().saturating_sub(FRAGMENT_LENGTH)..].to_owned());
        }
        context.write_file(path, lines.concat());
    }
    fragments
}

/// Writes each kind of private key in each style of quoting, and returns the lines of their bodies.
fn write_private_key_matrix(context: &TestContext, generator: &mut SecretGenerator) -> Vec<String> {
    let pem_delimiters = [
        ("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----", "-----END OPENSSH PRIVATE KEY-----"),
        ("-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: GnuPG v2\n", "-----END PGP PRIVATE KEY BLOCK-----"),
        ("PuTTY-User-Key-File-3: ssh-rsa\nEncryption: none\nPrivate-Lines: 4", "Private-MAC: 00"),
    ];
    let line_templates = [
        ("plain.pem", "{line}\n"),
        ("crlf.pem", "{line}\r\n"),
        ("escaped.json", r"{line}\n"),
        ("builder.java", "builder.append(\"{line}\\n\");\n"),
        ("append.py", "pem += '{line}\\n'\n"),
        ("array.js", "  \"{line}\",\n"),
        ("comment.rs", "// {line}\n"),
        ("block.yml", "    {line}\n"),
        ("spaces.sh", "{line} "),
    ];
    let mut fragments = Vec::new();
    for (index, (header, footer)) in pem_delimiters.iter().enumerate() {
        for (path, line_template) in line_templates {
            let body = generator.expand_template("<b64>\n<b64>\n<b64>\n<a10>==");
            let key = format!("{header}\n{body}\n{footer}");
            let text: String = key.lines().map(|line| line_template.replace("{line}", line)).collect();
            context.write_file(format!("keys/{index}/{path}"), text);
            fragments.extend(body.lines().map(|line| line[..FRAGMENT_LENGTH].to_owned()));
        }
    }
    let pem = generator
        .expand_template("-----BEGIN EC PRIVATE KEY-----\n<b64>\n<b64>\n-----END EC PRIVATE KEY-----\n");
    let encoded_pem = STANDARD.encode(pem);
    context.write_file("kubeconfig", format!("    client-key-data: {encoded_pem}\n"));
    fragments.push(encoded_pem[80..80 + FRAGMENT_LENGTH].to_owned());
    fragments
}

fn write_matrices(context: &TestContext, seed: u32) -> Vec<String> {
    let mut generator = SecretGenerator::with_seed(seed.into());
    let mut fragments = write_token_matrix(context, &mut generator);
    fragments.extend(write_private_key_matrix(context, &mut generator));
    fragments
}

#[test]
fn no_secret_of_the_matrix_is_sent_to_an_http_reviewer_or_printed() {
    for seed in 0..scale_count(1) {
        let (context, reviewer) = TestContext::with_default_reviewer();
        let fragments = write_matrices(&context, seed);
        let output = context.run("review --json").assert_exit_code(1);
        let sent_text: String = reviewer.requests().iter().map(crate::support::Request::text).collect();
        assert!(
            SOURCE_LINE_TEMPLATES.iter().all(|(path, _)| sent_text.contains(path)),
            "a file was not sent"
        );
        let visible_text = sent_text + &output.stdout + &output.stderr;
        let fragment_matcher = aho_corasick::AhoCorasick::new(&fragments).unwrap();
        let leaked_lines: Vec<&str> =
            visible_text.lines().filter(|line| fragment_matcher.is_match(line)).collect();
        assert!(leaked_lines.is_empty(), "seed {seed} leaked:\n{}", leaked_lines.join("\n"));
    }
}

#[test]
fn no_secret_of_the_matrix_is_in_the_request_files_or_git_objects_of_a_command_reviewer() {
    let context = TestContext::with_repository();
    let fragments = write_matrices(&context, 0);
    context.commit_all_changes();
    // The reviewer reports through its summary, since the sandbox lets it write nowhere that the test can read.
    let script = format!(
        r#"read_all() {{ cat "$1"; find . -type f -exec cat {{}} +; git cat-file --batch-all-objects --batch; }}
leaks=$(read_all "$1" | grep -acF -e '{}')
masks=$(grep -c REDACTED double_quotes.py)
echo '{{"summary": "'"$leaks leaks, $masks masks"'", "scope": "on-target", "findings": [], "verdict": "PASS"}}'"#,
        fragments.join("\n")
    );
    context.install_program("count-leaks", &script);
    context.run_successfully("provider add command --use --command 'count-leaks {review_request}'");
    let result = context.run("review --json").assert_exit_code(1).json();
    let format_count = TOKEN_TEMPLATES.len() + NAMED_TEMPLATES.len();
    assert_eq!(result["summary"], format!("0 leaks, {format_count} masks"));
}

#[test]
fn every_private_key_of_the_matrix_is_one_blocking_finding() {
    let (context, _reviewer) = TestContext::with_default_reviewer();
    write_private_key_matrix(&context, &mut SecretGenerator::with_seed(1));
    let result = context.run("review --json").assert_exit_code(1).json();
    let findings = result["findings"].as_array().unwrap();
    let blocking_files: Vec<&str> = findings
        .iter()
        .filter(|finding| finding["blocking"] == true)
        .map(|finding| finding["file"].as_str().unwrap())
        .collect();
    let changed_files = context.run_shell("git ls-files --others");
    assert_eq!(blocking_files, changed_files.lines().collect::<Vec<_>>());
}
