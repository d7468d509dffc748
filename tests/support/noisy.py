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
