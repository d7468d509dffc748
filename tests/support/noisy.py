"""A scorer whose noise is the same in every test run."""

import random


def noisy(lab, noise=5, name="score"):
    """Makes NAME.sh print value.txt plus the next draw. $OUT/NAME gains a line for each run."""
    rng = random.Random(name)
    (lab.out / f"{name}.draws").write_text("".join(f"{rng.gauss(0, noise)}\n" for _ in range(5000)))
    script = f"""
        read -r value < value.txt; echo "$value" >> $OUT/{name}; mapfile runs < $OUT/{name}
        exec awk "NR == ${{#runs[@]}} {{ print $value + \\$1; exit }}" $OUT/{name}.draws
    """
    lab.commit({f"{name}.sh": script})


def in_turn(*values):
    return f"values=(0 {' '.join(map(str, values))}); echo ${{values[{{iter}}]}} > value.txt; echo {{iter}} > note"


def in_parts(lab, noise=2):
    """Makes score.sh print 100, plus the numbers in parts/*, plus the next draw. $OUT/score gains a line a run."""
    rng = random.Random("parts")
    (lab.out / "score.draws").write_text("".join(f"{rng.gauss(0, noise)}\n" for _ in range(20_000)))
    script = """
        echo "$PAWL_SEED" >> $OUT/score; mapfile runs < $OUT/score
        exec awk "FILENAME ~ /^parts/ { sum += \\$1; next } FNR == ${#runs[@]} { print 100 + sum + \\$1; exit }" \\
            parts/* $OUT/score.draws
    """
    lab.commit({"score.sh": script, "parts/0": "0\n"})


def adding_parts(*steps):
    """An agent whose nth turn adds a part with the nth number, or runs the nth command. Combinations take no turn."""
    commands = (step if isinstance(step, str) else f"echo {step} > parts/$turn" for step in steps)
    cases = " ".join(f"{turn}) {command};;" for turn, command in enumerate(commands, 1))
    return f"echo >> $OUT/turns; turn=$(wc -l < $OUT/turns); case $turn in {cases} esac; echo idea $turn"
