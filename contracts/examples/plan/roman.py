NUMERALS = {"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}


def from_roman(numeral):
    return sum(NUMERALS[letter] for letter in numeral)
