"""Finding passwords, secret files and names in text, so that no run or archive passes them on."""
