"""Four writers at once, 400 kills during a switch, and a full disk. Every count should be zero."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from homes import MODELDECK, enter_empty_home
from measuring import command, medians, report

KEY = "sk-inline-0123456789"
START = (
    "model:\n  default: a\n  provider: custom\n  base_url: https://a.example/v1\n"
    f"  api_key: {KEY}\n"
)
SWITCH = (MODELDECK, "switch", "glm-5", "--provider", "zai", "--global", "--yes")


def count(what, number):
    return report(what, number, unit="") and not number


def faults():
    config = enter_empty_home() / "config.yaml"
    os.environ.update(GLM_API_KEY="sk-zai-0123456789", MODELDECK_OFFLINE="1")
    add = (MODELDECK, "providers", "add")
    writes = [command(*add, f"p{n}", f"https://p{n}.example", "--yes") for n in range(100)]
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(lambda write: write(), writes))
    written = yaml.safe_load(config.read_text())["providers"]
    yield count("writes lost of 100, 4 writers", 100 - len(written))

    config.write_text(broken := "".join(f"setting{n}: 1\n" for n in range(300)) + "\tstray: 1\n")
    subprocess.run(SWITCH, capture_output=True)
    yield count("configs with a stray tab rewritten", int(config.read_text() != broken))

    [duration] = medians(lambda: config.write_text(START) and command(*SWITCH)())
    whole, dice = (START, config.read_text()), random.Random(1)
    outcomes, leftovers = [], 0
    for _ in range(400):
        config.write_text(START)
        with subprocess.Popen(SWITCH, stdout=subprocess.DEVNULL) as switch:
            time.sleep(duration * dice.uniform(0.6, 1))  # the writes come near the end
            switch.kill()
        outcomes.append(config.read_text())
        leftovers += sum(KEY in file.read_text() for file in config.parents[1].rglob("*.tmp"))
    yield report("kills that came after the write", outcomes.count(whole[1]), unit="")
    yield count("half routes after 400 kills", sum(text not in whole for text in outcomes))
    yield count("temporary files holding a key", leftovers)
    del os.environ["GLM_API_KEY"]

    script = Path(__file__).with_name("full_disk.py")
    refused, wrong = subprocess.check_output(["unshare", "-rm", sys.executable, script]).split()
    yield report("of 28 writes to a full disk, refused", int(refused), unit="")
    yield count("half done, or failed without a cause", int(wrong))
    del os.environ["MODELDECK_OFFLINE"]
