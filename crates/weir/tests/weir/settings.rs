//! The server's settings, from flags, variables and the config file.

use crate::process::{Home, Served, finish};

/// The line of the log that says what the settings came to.
fn summary(server: &Served) -> &str {
    server.process.printed.lines().find_map(|line| Some(line.split_once("data in ")?.1)).unwrap()
}

#[test]
fn a_flag_wins_over_a_variable_and_a_variable_over_the_file() {
    let home = Home::new();
    home.write("etc/weir.toml", "data = 'kept'\nmemory = '1 GB'\nthreads = 1\nmax_connections = 7\nhttp = 'off'");
    let mut command = home.server(&["--threads", "3"]);
    command.env("WEIR_CONFIG", "etc/weir.toml").env("WEIR_MEMORY", "0.5gb").env("WEIR_THREADS", "2");
    let server = Served::start(command.env("WEIR_DATA", ""));
    assert_eq!(summary(&server), "etc/kept, 512 MB of memory, 3 threads, up to 7 connections");
    assert!(home.path("etc/kept").is_dir());
}

#[test]
fn the_file_is_read_as_editors_save_it() {
    let text = "# caf\u{e9}\r\ndata = \"donn\u{e9}es\"\r\nmemory = \"64MB\"\r\nthreads = 2\r\nmax-connections = 5\r\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for contents in [format!("\u{feff}{text}").into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let home = Home::new();
        home.write("weir.toml", contents);
        let server = home.serve(&["--config", "weir.toml"]);
        assert_eq!(summary(&server), "donn\u{e9}es, 64 MB of memory, 2 threads, up to 5 connections");
    }
}

#[test]
fn a_mistake_in_the_file_is_placed_and_never_quoted() {
    let home = Home::new();
    for (line, wanted) in [
        (&b"memroy = '1GB'"[..], "unknown setting \"memroy\"; did you mean \"memory\"?"),
        (b"colour = 'quince'", "unknown setting \"colour\"; the settings are data, listen"),
        (b"[server]", "the file has no sections"),
        (b"password = 'quince'", "the password does not belong in this file; set WEIR_PASSWORD"),
        (b"password = quince", "not valid TOML"),
        (b"memory = 8", "memory: \"8\" is not a size with a unit"),
        (b"threads = 1.5", "threads: expected a quoted string or a whole number"),
        (b"data = ['a', 'b']", "data: expected a quoted string"),
        (b"files = ['absent']", "files: absent"),
        (b"data = 'caf\xe9'", "the text is not UTF-8"),
    ] {
        home.write("weir.toml", [b"# first\n", line].concat());
        let failure = finish(&mut home.server(&["--config", "weir.toml"]), b"");
        assert!(!failure.fails_with(&format!("weir.toml, line 2: {wanted}")).stderr.contains("quince"));
    }
    home.write("weir.toml", "threads = 2\ndata =\u{a0}'a'");
    finish(&mut home.server(&["--config", "weir.toml"]), b"").fails_with("There is a no-break space here");
    finish(&mut home.server(&["--config", "absent.toml"]), b"").fails_with("could not read absent.toml");
    assert!(!home.path("weir-data").exists());
}

#[test]
fn a_bad_value_is_refused_with_its_origin() {
    let home = Home::new();
    home.write("file", "");
    for (arguments, wanted) in [
        (["--http", "on"], "--http: \"on\" is not a host and a port"),
        (["--memory", "1MB"], "--memory: 1MB is below the least"),
        (["--memory", "1,5GB"], "--memory: \"1,5GB\" is not a size"),
        (["--threads", "0"], "--threads: \"0\" is not a whole number above 0"),
        (["--files", "file"], "--files: file is not a folder"),
        (["--tls-cert", "file"], "--tls-cert and --tls-key go together"),
        (["--data", "file"], "could not open file"),
    ] {
        finish(&mut home.server(&arguments), b"").fails_with(wanted);
    }
    finish(home.server(&[]).env("WEIR_MAX_CONNECTIONS", "many"), b"").fails_with("WEIR_MAX_CONNECTIONS: \"many\"");
    home.run(&["serve", "--listen", "nowhere"]).fails_with("--listen: \"nowhere\" is not a host and a port");
    assert_eq!(finish(&mut home.server(&["--nope"]), b"").code, Some(2));
}

#[test]
fn connections_are_fitted_to_the_limit_on_open_files() {
    let home = Home::new();
    for (limit, connections) in [("-S -n 200", 300), ("-n 200", 72)] {
        let script = format!("ulimit {limit} && exec \"$0\" serve --listen 127.0.0.1:0 --max-connections 300");
        let server = Served::start(home.command("/bin/sh").args(["-c", &script, env!("CARGO_BIN_EXE_weir")]));
        assert!(summary(&server).ends_with(&format!("up to {connections} connections")), "{}", server.process.printed);
    }
}
