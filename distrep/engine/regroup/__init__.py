"""From a log in any order to blocks of ratings, user by user."""
