fn main() -> std::process::ExitCode {
    cct::main()
}
