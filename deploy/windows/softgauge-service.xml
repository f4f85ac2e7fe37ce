<!-- For WinSW 2. It has not been tried: see docs/deploy.md. -->
<service>
  <id>softgauge</id>
  <name>softgauge</name>
  <description>softgauge soft sensors</description>
  <executable>%BASE%\venv\Scripts\softgauge.exe</executable>
  <arguments>serve "%BASE%\plant.toml"</arguments>
  <workingdirectory>%BASE%</workingdirectory>
  <onfailure action="restart" delay="5 sec"/>
  <!-- The service stops its own training processes. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>60 sec</stoptimeout>
  <log mode="roll-by-size"/>
</service>
