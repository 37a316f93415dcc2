<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-jdrl">
    <comment>jdrl checkpoint</comment>
    <icon name="jdrl"/>
    <glob pattern="*.jdrl"/>
  </mime-type>
</mime-info>
