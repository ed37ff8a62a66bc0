import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(script, *arguments):
    command = [sys.executable, "-X", "utf8", EXAMPLES / script, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


def figures(pattern, output):
    return [float(group) for group in re.search(pattern, output, re.MULTILINE).groups()]


def test_quickstart():
    assert figures(r"Balanced error rate: (\S+)", run("quickstart.py"))[0] < 0.1


def test_churn(tmp_path):
    output = run("churn.py", "--report", tmp_path / "churn.html")
    assert re.search("Reason given .* filled for one class", output)
    assert figures(r"Balanced error rate: (\S+)", output)[0] < 0.33
    assert "1 column looks like a leak" in (tmp_path / "churn.html").read_text("utf-8")


def test_har(data_dir):
    folder = data_dir / "har"
    output = run(
        "har.py", folder / "pml-training.csv.gz", "--train-rows", folder / "train_rows.txt"
    )
    assert "160 columns cleaned to 52" in output
    assert "PCA, 99% of the variance: 36 columns" in output
    assert re.search(r"not by default: .*gyros_dumbbell_x.*gyros_forearm_z", output)
    for name in ("published recipe: 19", "published recipe, focus C: 23", r"default: \d+"):
        assert figures(rf"^{name} columns, accuracy ([\d.]+)", output)[0] >= 0.9913
    assert figures(r"^ten together: 10 columns, accuracy ([\d.]+)", output)[0] >= 0.9913
    assert figures(r"^a new person: .* BER ([\d.]+)", output)[0] > 0.3


def test_sylva(data_dir):
    output = run("sylva.py", data_dir / "sylva")
    assert "172 binary, 4 constant, 40 continuous" in output
    assert "504 levels; Kaiser's rule keeps 40 axes" in output
    assert "|--- mca_" in output
    assert figures(r"Tree on the axes: BER ([\d.]+)", output)[0] <= 0.0635


def test_larger_than_memory():
    output = run("larger_than_memory.py", "--files", "3", "--rows", "2000")
    streamed, distributed = output.split("One machine")[1].split("Cluster")
    assert "Selected: sensor_0, sensor_10, sensor_20, sensor_30, sensor_40\n" in output
    assert streamed == distributed
