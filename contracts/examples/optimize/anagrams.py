def group_anagrams(words):
    """Lists of the words that are made of the same letters, in order of first appearance."""
    groups = []
    for word in words:
        for group in groups:
            if sorted(group[0]) == sorted(word):
                group.append(word)
                break
        else:
            groups.append([word])
    return groups
