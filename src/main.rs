fn main() -> std::process::ExitCode {
    bohta::cli::main(bohta::Registry::default())
}
