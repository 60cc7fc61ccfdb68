//! The interactive shell, on a terminal that the test makes.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::process::{Home, PATIENCE};

struct Terminal {
    shell: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    fn open(home: &Home) -> Terminal {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let shell = home.weir(&["sql"]).env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let (keyboard, (sender, screen)) = (File::from(pty.master), mpsc::channel());
        let shown = std::io::BufReader::new(keyboard.try_clone().unwrap());
        std::thread::spawn(move || shown.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte)));
        let mut terminal = Terminal { shell, keyboard, screen };
        terminal.press("", &["for help", "weir=> "]);
        terminal
    }

    /// Types, and waits until the screen has shown these texts in turn.
    #[track_caller]
    fn press(&mut self, keys: &str, wanted: &[&str]) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        let (mut shown, started) = (Vec::new(), Instant::now());
        for text in wanted {
            while !shown.ends_with(text.as_bytes()) {
                let Ok(byte) = self.screen.recv_timeout(PATIENCE) else {
                    panic!("no {text:?} in {}", shown.escape_ascii())
                };
                shown.push(byte);
                assert!(started.elapsed() < PATIENCE, "no {text:?} in endless output");
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

#[test]
fn it_prompts_completes_times_and_remembers() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home);
    terminal.press("CREATE TABLE orchards (\r", &["\n", "weir(> "]);
    terminal.press("apricots int);\r", &["CREATE TABLE", "Time: ", "weir=> "]);
    terminal.press("SELECT apr\t+ 1 AS more FROM orc\t;\r", &["(0 rows)", "weir=> "]);
    terminal.press("BEGIN;\r", &["Time: ", "weir=*> "]);
    terminal.press("ALTER USER nobody PASSWORD 'secret';\r", &["ERROR", "weir=!> "]);
    terminal.press("SELECT 'abandoned\r", &["\n", "weir'!> "]);
    terminal.press("\x03", &["weir=!> "]);
    terminal.press("\x04", &[]);
    assert!(terminal.shell.wait().unwrap().success());

    let history = fs::read_to_string(home.path(".weir_history")).unwrap();
    assert!(history.contains("SELECT apricots+ 1 AS more FROM orchards;") && !history.contains("secret"), "{history}");
    Terminal::open(&home).press("\x1b[A\r", &["Time: ", "weir=*> "]);
}

#[test]
fn an_interrupt_cancels_the_statement_and_spares_the_shell() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home);
    for _ in 0..2 {
        terminal.press("COPY (SELECT generate_series(1, 1000000000000)) TO STDOUT;\r", &["\n777"]);
        // The terminal is not the shell's controlling one, so Ctrl-C on it would raise no signal.
        kill(Pid::from_raw(terminal.shell.id().cast_signed()), Signal::SIGINT).unwrap();
        terminal.press("", &["ERROR 57014", "weir=> "]);
    }
}
