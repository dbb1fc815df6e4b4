//! Pages in headless Chromium, on its software GPU.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// The lines that a page logs for us, up to the one that `is_last` accepts.
pub fn log_of(page: &Path, has_webgpu: bool, is_last: impl Fn(&str) -> bool) -> Vec<String> {
    let profile = tempfile::tempdir().unwrap();
    let webgpu = match has_webgpu {
        true => &["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"][..],
        false => &["--disable-gpu"],
    };
    let mut chromium = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()))
        .args(["--headless", "--enable-logging=stderr", "--allow-file-access-from-files"])
        .args([
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ])
        .args(webgpu)
        .args(std::env::var("CHROMIUM_FLAGS").unwrap_or_default().split_whitespace())
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(page)
        .stderr(Stdio::piped())
        .spawn()
        .expect("install Chromium, or name it in CHROMIUM");
    let log = BufReader::new(chromium.stderr.take().unwrap());
    let (sender, logged) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for line in log.lines().map_while(Result::ok).filter(|line| line.contains("lanewise: ")) {
            sender.send(line).ok();
        }
    });
    let mut lines = Vec::<String>::new();
    while !lines.last().is_some_and(|line| is_last(line))
        && let Ok(line) = logged.recv_timeout(Duration::from_secs(300))
    {
        println!("{line}");
        lines.push(line);
    }
    chromium.kill().unwrap();
    chromium.wait().unwrap();
    assert!(lines.last().is_some_and(|line| is_last(line)), "Chromium fell silent after {lines:?}");
    lines
}

#[test]
#[ignore = "needs Chromium, and the page that `./dev browser` builds"]
fn the_page_runs_or_says_why_not() {
    let page = std::env::var("LANEWISE_PAGE").expect("name the built index.html in LANEWISE_PAGE");
    let ending = |has_webgpu| {
        log_of(page.as_ref(), has_webgpu, |line| line.contains("Done") || line.contains("Stopped"))
    };
    let lines = ending(true);
    assert!(lines.len() == 4 && lines[3].contains("same as the CPU's"), "{lines:?}");
    assert!(ending(false)[0].contains("has no WebGPU"));
}
