"""What several commands load alike: files in, and the inputs of a study out."""
